"""Post requests to one or more servers: a set number at a time, and pausing together when told to wait."""

import re
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from wayfolk.core.errors import ModelError
from wayfolk.core.network import CARRY_ON, secret_in
from wayfolk.core.settings.models import Asking
from wayfolk.llm.chat import estimate_tokens
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json, NoAnswerError, OutageError, Reply
from wayfolk.llm.served.connection import Connection, Response
from wayfolk.llm.served.refusals import RefusedError
from wayfolk.llm.served.slots import Slots

# A provider's own variable goes only to that provider.
_PROVIDER_VARIABLES = {"api.openai.com": "OPENAI_API_KEY", "api.groq.com": "GROQ_API_KEY"}
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota|insufficient (credit|balance)", re.I)
_TRY_AGAIN = re.compile(r"try again in ((?:[\d.]+(?:ms|h|m|s))+)")
_UNIT_S = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _MOST_OUTAGES = 0.25, 30.0, 4
_TOLD_TO_WAIT = (429, 498)  # The second is Groq's, when its flex tier is full.


class Endpoints:
    def __init__(self, urls: Sequence[str], asking: Asking) -> None:
        self._asking, self._not_before, self._answers = asking, 0.0, 0
        self._keys = {url: _key_for(url, asking.key_variable) for url in urls}
        self._connections = [
            (url, Connection(f"{url}/chat/completions", self._keys[url], timeout_s=asking.timeout_s))
            for _ in range(asking.slots)
            for url in urls
        ]
        self._slots = Slots(self._connections)

    def close(self) -> None:
        for _, connection in self._connections:
            connection.close()

    def post(self, body: Json) -> Any:
        """Return the answer's JSON. Rate limits and brief outages are waited out, or passed over."""
        waited_s, outages, failed, answers = 0.0, 0, set[str](), self._answers
        while True:
            url, response = self._send(body, avoid=failed if len(failed) < len(self._keys) else set())
            if isinstance(response, str):
                outage = ModelError(
                    f"{url} cannot be reached ({response}). Start it, or mend --base-url. {CARRY_ON}"
                )
            elif 200 <= response.status < 300:
                self._answers += 1
                return _json_in(response)
            else:
                refusal = self._refusal_in(url, response)
                self._raise_if_lasting(url, refusal, response)
                if refusal.status in _TOLD_TO_WAIT:
                    # Waits add up only while the server answers nobody.
                    waited_s, answers = waited_s * (answers == self._answers), self._answers
                    waited_s += self._pause_all(url, refusal, _wait_asked(response), waited_s)
                    continue
                outage = OutageError(str(refusal), is_final=True)
            failed.add(url)
            if (outages := outages + (len(failed) == len(self._keys))) > _MOST_OUTAGES:
                raise outage
            time.sleep(_FIRST_PAUSE_S * (2**outages // 2))

    def _pause_all(self, url: str, refusal: RefusedError, asked_s: float, waited_s: float) -> float:
        """Return how long the next requests are held back. Unless the server says, it doubles each time."""
        longest_s = self._asking.longest_wait_s
        if asked_s > longest_s or waited_s >= longest_s:
            told = (
                f"asks for a wait of {asked_s:,.0f} s"
                if asked_s > longest_s
                else f"has answered nothing after waits of {waited_s:,.0f} s"
            )
            raise ModelError(f"{url} {told} ({refusal}). Wait, or raise asking.longest_wait_s. {CARRY_ON}")
        wait_s = asked_s or min(waited_s + _FIRST_PAUSE_S, _LONGEST_PAUSE_S, longest_s)
        self._not_before = max(self._not_before, time.monotonic() + wait_s)
        return wait_s

    def _send(self, body: Json, *, avoid: set[str]) -> tuple[str, Response | str]:
        """Return where it went, and the response or else why none came."""
        with self._slots.take(avoid=avoid) as (url, connection):
            if (pause_s := self._not_before - time.monotonic()) > 0:
                time.sleep(pause_s)
            try:
                return url, connection.post(body)
            except TimeoutError:
                # It may still be finished and billed, so it counts as all that it could cost.
                cause = f"no reply within {self._asking.timeout_s:g} s"
                raise OutageError(cause, highest_cost(body)) from None
            except ConnectionError as error:
                return url, str(error)

    def _raise_if_lasting(self, url: str, refusal: RefusedError, response: Response) -> None:
        """Return only if the same request may be answered later."""
        status = refusal.status
        if status == 402 or (status < 500 and _NO_CREDIT.search(response.text)):
            raise ModelError(f"{url} says that there is no credit ({refusal}). Add some. {CARRY_ON}")
        if status >= 500 or status in (408, *_TOLD_TO_WAIT):
            is_cut_call = status == 500 and "tool call" in refusal.message and refusal.ran_out_of_tokens
            if is_cut_call or (status == 429 and refusal.is_too_large):
                raise refusal
            return
        if status in (400, 413, 422) or (status == 403 and "logprobs" in refusal.message):
            raise refusal
        remedy = (
            f"Put a valid key in the environment variable {self._asking.key_variable}."
            if status in (401, 403)
            else "Check --model, and --base-url, which usually ends in /v1."
        )
        raise ModelError(f"{url} refused the request ({refusal}). {remedy}")

    def _refusal_in(self, url: str, response: Response) -> RefusedError:
        """Quote the server, which may be quoting the key."""

        def quoted(text: object) -> str:
            storable = str(text).encode(errors="replace").decode()
            return storable.replace(self._keys[url], "[key]") if self._keys[url] else storable

        generation = None
        try:
            message = error = response.json()["error"]
            if isinstance(error, dict):
                message = f"{error['message']} {error.get('code') or ''}"
                if "failed_generation" in error or error.get("code") == "json_validate_failed":
                    generation = quoted(error.get("failed_generation") or "")
        except (ValueError, LookupError, TypeError):
            message = response.text
        return RefusedError(response.status, " ".join(quoted(message).split()), generation)


def room_in(body: Json) -> int:
    return body.get("max_tokens") or body["max_completion_tokens"]


def highest_cost(body: Json) -> Reply:
    return Reply(prompt_tokens=estimate_tokens(as_json(body)), output_tokens=room_in(body))


def _json_in(response: Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise NoAnswerError("the reply is not JSON") from None


def _key_for(url: str, variable: str) -> str:
    parts = urlsplit(url)
    own = _PROVIDER_VARIABLES.get(parts.hostname or "") if parts.scheme == "https" else None
    return secret_in(variable) or (secret_in(own) if own else "")


def _wait_asked(response: Response) -> float:
    """Read a wait such as "9m38.016s" in the message, or Retry-After if that asks for more."""
    spans = re.findall(r"(\d+\.?\d*)(ms|h|m|s)", "".join(_TRY_AGAIN.findall(response.text)))
    return max(sum(float(size) * _UNIT_S[unit] for size, unit in spans), response.retry_after_s)
