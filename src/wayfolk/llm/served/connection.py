"""One slot's connection to a server.

It is libcurl's, which makes a whole request while other threads run. A client written in Python takes five
times the work, and cannot keep a large server busy.
"""

import json
import os
import ssl
import threading
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies

import certifi
import pycurl

from wayfolk.core.network import may_use_a_proxy
from wayfolk.llm.forms import as_json
from wayfolk.llm.model import Json


class Response(NamedTuple):
    status: int
    text: str
    retry_after_s: int
    """The wait that its header asks for, or 0."""

    def json(self) -> Any:
        return json.loads(self.text)


class Connection:
    """It is kept open between requests, and serves one thread at a time."""

    def __init__(self, url: str, key: str, *, timeout_s: float) -> None:
        headers = ["Content-Type: application/json", "Expect:", *[f"Authorization: Bearer {key}"] * bool(key)]
        options = {
            pycurl.URL: url.encode(),
            pycurl.HTTPHEADER: headers,
            pycurl.USERAGENT: _user_agent(),
            pycurl.ACCEPT_ENCODING: "",  # Any that it can unpack.
            pycurl.TIMEOUT_MS: max(round(1000 * timeout_s), 1),
            pycurl.NOSIGNAL: True,
            pycurl.XFERINFOFUNCTION: lambda *_: None,
        }
        self._curl = pycurl.Curl()
        for option, value in (options | _proxy_for(url) | _trusted_certificates()).items():
            self._curl.setopt(option, value)

    def post(self, body: Json) -> Response:
        """Raise `TimeoutError` if the request went out and no reply came in time, or `ConnectionError`."""
        curl = self._curl
        curl.setopt(pycurl.POSTFIELDS, as_json(body).encode())
        # Ctrl-C is heard only while the main thread runs some Python, such as a report of progress.
        curl.setopt(pycurl.NOPROGRESS, threading.current_thread() is not threading.main_thread())
        try:
            text = curl.perform_rb().decode("utf-8-sig", errors="replace")
        except pycurl.error as error:
            is_late = error.args[0] == pycurl.E_OPERATION_TIMEDOUT
            is_sent = curl.getinfo(pycurl.SIZE_UPLOAD_T)
            raise (TimeoutError if is_late and is_sent else ConnectionError)(curl.errstr()) from None
        return Response(curl.getinfo(pycurl.RESPONSE_CODE), text, curl.getinfo(pycurl.RETRY_AFTER))

    def close(self) -> None:
        with suppress(pycurl.error):  # After a second Ctrl-C, a request may still be under way.
            self._curl.close()


@cache
def _user_agent() -> str:
    return f"wayfolk/{metadata.version('wayfolk')}"


def _proxy_for(url: str) -> dict[int, object]:
    proxies = getproxies() if may_use_a_proxy(url) else {}
    return {pycurl.PROXY: proxies.get(urlsplit(url).scheme, proxies.get("all", ""))}


def _trusted_certificates() -> dict[int, object]:
    """Those of the system, or those that SSL_CERT_FILE and SSL_CERT_DIR name."""
    paths = ssl.get_default_verify_paths()
    return {
        pycurl.SSL_OPTIONS: pycurl.SSLOPT_NATIVE_CA,
        pycurl.CAINFO: os.fsencode(paths.cafile or certifi.where()),
    } | ({pycurl.CAPATH: os.fsencode(paths.capath)} if paths.capath else {})
