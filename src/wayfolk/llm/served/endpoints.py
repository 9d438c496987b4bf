"""Post requests to one or more servers: a set number at a time, and pausing together when told to wait."""

import email.utils
import json
import re
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx2

from wayfolk.core.errors import ModelError
from wayfolk.core.network import CARRY_ON, may_use_a_proxy, secret_in
from wayfolk.core.settings.models import Asking
from wayfolk.llm.model import CHARACTERS_A_TOKEN, Json, NoAnswerError, OutageError, Reply

# A provider's own variable goes only to that provider.
_PROVIDER_VARIABLES = {"api.openai.com": "OPENAI_API_KEY", "api.groq.com": "GROQ_API_KEY"}
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota|insufficient (credit|balance)", re.I)
_TRY_AGAIN = re.compile(r"try again in ((?:[\d.]+(?:ms|h|m|s))+)")
_UNIT_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_FIRST_PAUSE_S, _MOST_OUTAGES = 0.25, 4


class RefusedError(Exception):
    """The server found fault with the request itself."""


class Endpoints:
    def __init__(self, urls: Sequence[str], asking: Asking) -> None:
        self._asking, self._not_before = asking, 0.0
        self._keys = {url: _key_for(url, asking.key_variable) for url in urls}
        tls = httpx2.create_ssl_context()
        # A client for each slot: one shared pool would spend longer on its books than on the requests.
        self._clients = [
            (
                url,
                httpx2.Client(verify=tls, timeout=asking.timeout_s, trust_env=may_use_a_proxy(url)),
            )
            for _ in range(asking.slots)
            for url in urls
        ]
        self._free, self._change = deque(self._clients), threading.Condition()

    def close(self) -> None:
        for _, client in self._clients:
            client.close()

    def post(self, body: Json) -> Any:
        """Return the answer's JSON. Rate limits and brief outages are waited out, or passed over."""
        waited_s, limits, outages, failed = 0.0, 0, 0, set[str]()
        while True:
            url, response = self._send(body, avoid=failed if len(failed) < len(self._keys) else set())
            if isinstance(response, str) or response.status_code >= 500 or response.status_code == 408:
                failed.add(url)
                if (outages := outages + (len(failed) == len(self._keys))) > _MOST_OUTAGES:
                    raise self._outage(url, response)
                time.sleep(_FIRST_PAUSE_S * (2**outages // 2))
            elif response.status_code == 429 and not _NO_CREDIT.search(response.text):
                wait_s, limits = _wait_asked(response) or _FIRST_PAUSE_S * 2**limits, limits + 1
                if (waited_s := waited_s + wait_s) > self._asking.longest_wait_s:
                    raise ModelError(
                        f"{url} asks for a wait of {waited_s:,.0f} s ({self._cause(url, response)}). "
                        f"Wait that long, or raise asking.longest_wait_s. {CARRY_ON}"
                    )
                self._not_before = max(self._not_before, time.monotonic() + wait_s)
            else:
                return self._content(url, response)

    def _send(self, body: Json, *, avoid: set[str]) -> tuple[str, httpx2.Response | str]:
        """Return where it went, and the response or else why none came."""
        with self._change:
            slot = self._change.wait_for(lambda: next((it for it in self._free if it[0] not in avoid), None))
            assert slot
            self._free.remove(slot)
        url, client = slot
        headers = {"Authorization": f"Bearer {self._keys[url]}"} if self._keys[url] else {}
        try:
            time.sleep(max(self._not_before - time.monotonic(), 0))
            return url, client.post(f"{url}/chat/completions", json=body, headers=headers)
        except httpx2.ReadTimeout:
            # It may still be finished and billed, so it counts as all that it could cost.
            most = body.get("max_tokens") or body.get("max_completion_tokens") or 0
            cost = Reply(prompt_tokens=round(len(json.dumps(body)) / CHARACTERS_A_TOKEN), output_tokens=most)
            raise OutageError(f"no reply within {self._asking.timeout_s:g} s", cost) from None
        except httpx2.RequestError as error:
            return url, str(error) or type(error).__name__
        finally:
            with self._change:
                self._free.append(slot)
                # With several servers, the first in line may be waiting for another.
                (self._change.notify if len(self._keys) == 1 else self._change.notify_all)()

    def _outage(self, url: str, response: httpx2.Response | str) -> ModelError:
        if isinstance(response, str):
            return ModelError(
                f"{url} cannot be reached ({response}). Start it, or mend --base-url. {CARRY_ON}"
            )
        return OutageError(self._cause(url, response), is_final=True)

    def _content(self, url: str, response: httpx2.Response) -> Any:
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                raise NoAnswerError("the reply is not JSON") from None
        status, cause = response.status_code, self._cause(url, response)
        if status in (402, 429) or _NO_CREDIT.search(response.text):
            raise ModelError(f"{url} says that there is no credit ({cause}). Add some. {CARRY_ON}")
        if status in (400, 413, 422) or (status == 403 and "logprobs" in cause):
            raise RefusedError(cause)
        remedy = (
            f"Put a valid key in the environment variable {self._asking.key_variable}."
            if status in (401, 403)
            else "Check --model, and --base-url, which usually ends in /v1."
        )
        raise ModelError(f"{url} refused the request ({cause}). {remedy}")

    def _cause(self, url: str, response: httpx2.Response) -> str:
        """Quote the server, which may be quoting the key."""
        try:
            error = response.json()["error"]
            text = f"{error['message']} {error.get('code') or ''}" if isinstance(error, dict) else str(error)
        except (ValueError, LookupError, TypeError):
            text = response.text
        text = text.replace(self._keys[url], "[key]") if self._keys[url] else text
        return f"status {response.status_code}: {' '.join(text.split())[:300]}"


def _key_for(url: str, variable: str) -> str:
    parts = urlsplit(url)
    own = _PROVIDER_VARIABLES.get(parts.hostname or "") if parts.scheme == "https" else None
    return secret_in(variable) or (secret_in(own) if own else "")


def _wait_asked(response: httpx2.Response) -> float:
    """Read Retry-After, as seconds or as a date, or else a wait such as "9m38.016s" in the message."""
    header = response.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    if date := email.utils.parsedate_tz(header):
        return max(email.utils.mktime_tz(date) - time.time(), 0)
    spans = re.findall(r"(\d+\.?\d*)(ms|h|m|s)", "".join(_TRY_AGAIN.findall(response.text)))
    return sum(float(size) * _UNIT_S[unit] for size, unit in spans)
