"""Serve the tools to any MCP client, over stdio or streamable HTTP."""

import secrets
from collections.abc import Callable, Iterable
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from wayfolk.core.errors import InputError
from wayfolk.core.network import is_loopback, listen, secret_in
from wayfolk.core.settings.models import Suite
from wayfolk.core.table import write_table
from wayfolk.tools.experience import Review
from wayfolk.tools.requests import carried_out
from wayfolk.tools.server import build_server
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Request

TOKEN_VARIABLE = "WAYFOLK_MCP_TOKEN"
_SHORTEST_TOKEN = 16


def explorable(city: Snapshot, suites: Iterable[Suite], *, reviews: Path | None = None) -> MCPServer:
    """Return a server whose writes take effect at once, and last as long as it does."""

    def submit(request: Request) -> None:
        nonlocal city
        changed = carried_out(city, [request], by="client")
        if reviews and isinstance(request, Review):
            write_table(reviews, changed.reviews)
        city = changed

    return build_server(suites, lambda: city, submit)


def token_for(host: str) -> str:
    """Return the token that clients must show, which only loopback may do without."""
    token = secret_in(TOKEN_VARIABLE)
    if len(token) < _SHORTEST_TOKEN and (token or not is_loopback(host)):
        raise InputError(
            f"Serving on {host} needs a token of at least {_SHORTEST_TOKEN} characters in {TOKEN_VARIABLE}. "
            "Set one, or unset it and leave out --host."
        )
    return token


def serve_http(server: MCPServer, host: str, port: int, *, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. Port 0 is any that is free; `announce` is told the address."""
    token, name = token_for(host), f"[{host}]" if ":" in host else host
    # Without a token, only the Host and Origin headers keep a web page from reaching the server.
    own = [f"{one}:*" for one in (name, "localhost", "127.0.0.1")]
    guard = TransportSecuritySettings(
        enable_dns_rebinding_protection=not token,
        allowed_hosts=own,
        allowed_origins=[f"http://{one}" for one in own],
    )
    app = server.streamable_http_app(transport_security=guard)
    with listen(host, port, remedy="Give another --port or --host.") as listener:
        announce(f"http://{name}:{listener.getsockname()[1]}/mcp")
        config = uvicorn.Config(_behind(token, app), log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _behind(token: str, app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        shown = Headers(scope=scope).get("authorization", "") if scope["type"] != "lifespan" else None
        if (
            token
            and shown is not None
            and not secrets.compare_digest(shown.encode(), f"Bearer {token}".encode())
        ):
            refusal = PlainTextResponse(
                "Send the token as: Authorization: Bearer TOKEN", 401, {"WWW-Authenticate": "Bearer"}
            )
            await refusal(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded
