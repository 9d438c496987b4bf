"""An agent's MCP client: connected to the six suites, and to any servers of the user's own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import INVALID_PARAMS, TextContent

from wayfolk.core.errors import InputError, WayfolkError
from wayfolk.core.network import may_use_a_proxy, secret_in
from wayfolk.core.settings.models import Suite, ToolServer
from wayfolk.llm.forms import as_json, without_references
from wayfolk.llm.model import Json
from wayfolk.minds.panel.brevity import NEEDED_OF_THE_AGENT, SET_FOR_THE_AGENT, brief_result, brief_schema
from wayfolk.tools.server import build_server
from wayfolk.tools.snapshot import Snapshot
from wayfolk.tools.types import Request

_PATIENCE_S = 120.0
_LONGEST_ATTACHED_RESULT, _LONGEST_ERROR = 1500, 300
_PERSON = "person_id"


class _Listed(NamedTuple):
    client: Client
    name: str
    server: str | None
    """None for the six suites."""
    is_personal: bool
    preset: Json


class ToolClient:
    """Can be called from any thread."""

    city: Snapshot
    """The morning of the latest call. Calls that are under way together must share one."""

    def __init__(self, portal: BlockingPortal) -> None:
        self._portal, self._listed = portal, dict[str, _Listed]()
        self.requests: list[Request] = []
        """The changes that calls have asked for."""
        self.tools: list[Json] = []
        """As the model sees them. It is never asked whose they are, so it can act for nobody else."""

    def add(self, client: Client, server: str | None) -> None:
        cursor = None
        while True:
            page = self._portal.call(partial(client.list_tools, cursor=cursor))
            for tool in page.tools:
                name, schema = (
                    f"{server}_{tool.name}" if server else tool.name,
                    without_references(tool.input_schema),
                )
                is_personal = not server and bool(schema["properties"].pop(_PERSON, None))
                schema["required"] = [
                    it for it in schema.get("required", ()) if not (is_personal and it == _PERSON)
                ]
                schema["required"] += () if server else NEEDED_OF_THE_AGENT.get(name, ())
                takes = () if server else schema["properties"]
                preset = {name: value for name, value in SET_FOR_THE_AGENT.items() if name in takes}
                self._listed[name] = _Listed(client, tool.name, server, is_personal, preset)
                self.tools.append(
                    {
                        "name": name,
                        "description": " ".join((tool.description or "").split()),
                        "parameters": schema if server else brief_schema(schema),
                    }
                )
            if not (cursor := page.next_cursor):
                return

    def is_attached(self, name: str) -> bool:
        return name in self._listed and self._listed[name].server is not None

    def call(self, name: str, arguments: Json, city: Snapshot, person_id: int) -> str:
        """Return the result in brief. A failure begins with "Error"."""
        listed, self.city = self._listed[name], city
        own = {_PERSON: person_id} if listed.is_personal else {}
        try:
            result = self._portal.call(listed.client.call_tool, listed.name, listed.preset | arguments | own)
        except MCPError as error:
            if error.code == INVALID_PARAMS:  # The model's fault, which the same command would only repeat.
                return " ".join(f"Error: {error}".split())[:_LONGEST_ERROR]
            raise WayfolkError(
                f"The MCP server {listed.server or 'wayfolk'} failed in {listed.name} ({error}). "
                "Mend it, and the same command carries on."
            ) from error
        text = " ".join(part.text for part in result.content if isinstance(part, TextContent))
        if result.is_error:
            return " ".join(f"Error: {text.removeprefix(f'Error executing tool {listed.name}: ')}".split())[
                :_LONGEST_ERROR
            ]
        if not listed.server:
            return brief_result(result.structured_content or {})
        if result.structured_content is not None:
            text = as_json(result.structured_content)
        return " ".join(text.split())[:_LONGEST_ATTACHED_RESULT]


@contextmanager
def connect_tools(suites: Iterable[Suite], servers: tuple[ToolServer, ...]) -> Iterator[ToolClient]:
    with start_blocking_portal() as portal:
        stack, toolbox = ExitStack(), ToolClient(portal)

        def enter(manager: Any) -> Any:
            return stack.enter_context(portal.wrap_async_context_manager(manager))

        try:
            toolbox.add(
                enter(Client(build_server(suites, lambda: toolbox.city, toolbox.requests.append))), None
            )
            for server in servers:
                _attach(server, toolbox, enter)
            yield toolbox
        finally:
            stack.close()  # Not as a `with`, or the clients would wrap the run's own errors in groups.


def _attach(server: ToolServer, toolbox: ToolClient, enter: Callable[[Any], Any]) -> None:
    token = {name: secret_in(name) for name in filter(None, [server.token_variable])}
    if not all(token.values()):
        raise InputError(
            f"The MCP server {server.name} needs a token in {server.token_variable}. Set that variable."
        )
    try:
        if server.url:
            headers = (
                {"Authorization": f"Bearer {token[server.token_variable]}"} if server.token_variable else {}
            )
            http = enter(
                httpx2.AsyncClient(
                    headers=headers, timeout=_PATIENCE_S, trust_env=may_use_a_proxy(server.url)
                )
            )
            way: Any = streamable_http_client(server.url, http_client=http)
        else:
            way = StdioServerParameters(command=server.command[0], args=list(server.command[1:]), env=token)
        toolbox.add(enter(Client(way, read_timeout_seconds=_PATIENCE_S)), server.name)
    except Exception as error:  # The transports raise errors of many kinds, some in groups.
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise InputError(
            f"The MCP server {server.name} cannot be used ({type(cause).__name__}). "
            f"Check that {server.url or server.command[0]} runs, or remove it from the study."
        ) from error
