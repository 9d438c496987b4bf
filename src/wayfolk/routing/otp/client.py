"""Put requests to OpenTripPlanner, a set number at a time, and keep its replies in the cache."""

import hashlib
import json
import threading
import time
import weakref
from typing import Any

import httpx2
from pydantic import ValidationError

from wayfolk.core.errors import RouterError
from wayfolk.core.files import cache_folder
from wayfolk.core.network import CARRY_ON, may_use_a_proxy
from wayfolk.core.settings.sections import TripPlanner
from wayfolk.routing.otp.cache import ReplyCache
from wayfolk.routing.otp.protocol import GRAPH_QUERY, QUERY, Page, Variables

_PATH = "/otp/gtfs/v1"
_TRIES, _FIRST_PAUSE_S = 4, 0.25
_LOOK = "Look in its log, and check that otp.url is that of release 2.7 or later."
# A server that is built again would answer these otherwise.
_NOT_KEPT = {"OUTSIDE_BOUNDS", "OUTSIDE_SERVICE_PERIOD", "LOCATION_NOT_FOUND"}


class Client:
    """`inputs` name the map and feeds, so that replies about other ones are never used."""

    def __init__(self, settings: TripPlanner, inputs: object) -> None:
        url = str(settings.url)
        self.url = url if url.endswith("/gtfs/v1") else url.removesuffix("/otp") + _PATH
        self._timeout_s, self._inputs = settings.timeout_s, inputs
        self._slots, self._cache = (
            threading.Semaphore(settings.slots),
            ReplyCache(cache_folder("replies") / "otp.sqlite"),
        )
        self._graph, self._lock = dict[str, Any](), threading.Lock()
        self._http = httpx2.Client(
            timeout=settings.timeout_s,
            headers={"OTPTimeout": str(round(1000 * settings.timeout_s))},
            trust_env=may_use_a_proxy(url),
            limits=httpx2.Limits(max_connections=settings.slots, max_keepalive_connections=settings.slots),
        )
        for part in (self._http, self._cache):
            weakref.finalize(self, part.close)

    def page(self, variables: Variables) -> Page:
        with self._lock:
            self._graph = self._graph or self._data(GRAPH_QUERY, {})
        key = hashlib.sha256(
            json.dumps([self.url, self._inputs, self._graph, QUERY, variables]).encode()
        ).digest()
        if kept := self._cache.get(key):
            return Page.model_validate_json(kept)
        data = self._data(QUERY, variables)
        try:
            page = Page.model_validate(data.get("planConnection"))
        except ValidationError:
            raise self._stranger(json.dumps(data)) from None
        if not any(error.code in _NOT_KEPT for error in page.routing_errors):
            self._cache.put(key, page.model_dump_json(by_alias=True))
        return page

    def forget(self) -> None:
        """Empty the cache, once it has proved to hold replies from the wrong graph."""
        self._cache.clear()

    def _data(self, query: str, variables: Variables) -> dict[str, Any]:
        for failures in range(_TRIES):
            time.sleep(_FIRST_PAUSE_S * (2**failures - 1))
            try:
                return self._try(query, variables)
            except _FailureError as error:
                failure = error
            if not failure.may_pass:
                break
        raise RouterError(f"OpenTripPlanner at {self.url} failed ({failure}). {failure.remedy} {CARRY_ON}")

    def _try(self, query: str, variables: Variables) -> dict[str, Any]:
        try:
            with self._slots:
                response = self._http.post(self.url, json={"query": query, "variables": variables})
        except httpx2.ReadTimeout:
            raise _FailureError(
                f"no reply in {self._timeout_s:g} s", "Raise otp.timeout_s, or lower otp.slots."
            ) from None
        except httpx2.RequestError as error:
            raise _FailureError(str(error) or type(error).__name__, "Start it, or mend otp.url.") from None
        if not response.is_success:
            may_pass = response.status_code >= 500 or response.status_code in (408, 429)
            raise _FailureError(
                f"status {response.status_code}: {_brief(response.text)}", _LOOK, may_pass=may_pass
            )
        try:
            reply = response.json()
            if errors := reply.get("errors"):  # Any data that comes with them may be partial.
                cause = _brief(str(errors[0]["message"]))
                raise _FailureError(cause, _LOOK, may_pass=not cause.startswith("Validation error"))
            return dict(reply["data"])
        except (ValueError, AttributeError, LookupError, TypeError):
            raise self._stranger(response.text) from None

    def _stranger(self, text: str) -> RouterError:
        return RouterError(
            f"{self.url} does not answer as OpenTripPlanner does ({_brief(text)}). Mend otp.url."
        )


class _FailureError(Exception):
    def __init__(self, cause: str, remedy: str, *, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.remedy, self.may_pass = remedy, may_pass


def _brief(text: str) -> str:
    return " ".join(text[:1000].split())[:200]
