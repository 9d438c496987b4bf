"""Serve the app to one user's browser, and to nobody else."""

import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wayfolk.app.folder import Folder
from wayfolk.app.routes import FAULTS, routes_of
from wayfolk.app.session import Session
from wayfolk.core.files import cache_folder
from wayfolk.core.network import listen

_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data: blob:; "
    "worker-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_WAIT_S = 5


def serve(folder: Path, port: int, *, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is told the address, which holds a new token each time."""
    with listen(_HOSTS[0], port, remedy="Give another --port.") as listener:
        tempfile.tempdir = str(cache_folder("scratch"))
        session, token = Session(Folder.at(folder)), secrets.token_urlsafe(18)
        announce(f"http://{_HOSTS[0]}:{listener.getsockname()[1]}/{token}/")
        config = uvicorn.Config(
            app_of(session, token),
            log_level="warning",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=2,
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        session.jobs.close(_WAIT_S)


def app_of(session: Session, token: str) -> ASGIApp:
    app = Starlette(routes=[Mount(f"/{token}", routes=routes_of(session))], exception_handlers=FAULTS)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for header in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(*header)
            await send(message)

        refusal = PlainTextResponse("Open the address that `wayfolk app` printed.", 403)
        await (app if _is_allowed(scope, token) else refusal)(scope, receive, with_headers)

    return guarded


def _is_allowed(scope: Scope, token: str) -> bool:
    """Host stops a site whose name points at this computer, and Origin one that calls from its own page."""
    headers = Headers(scope=scope)
    host, shown = headers.get("host", ""), scope["path"].removeprefix("/").partition("/")[0]
    return (
        host.partition(":")[0] in _HOSTS
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and secrets.compare_digest(shown.encode(errors="replace"), token.encode())
    )
