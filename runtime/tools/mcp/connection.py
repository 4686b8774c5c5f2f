"""One connection to an MCP server. Importing this takes a while, so a thread does it."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client import MCPMessage, SendNext
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from runtime.tools.base import ResultRoom, ToolError, ToolResult
from runtime.tools.mcp import FitImage
from runtime.tools.mcp.result import conforming_result, fit_images, read_result
from runtime.tools.settings import McpServer

log = logging.getLogger(__name__)

MAX_PAGES = 100
_OWN_SCHEMA = "longthread/inputSchema"


@dataclass(frozen=True, slots=True)
class ListedTool:
    """A tool as its server lists it."""

    name: str
    description: str
    schema: object  # meant to be a JSON Schema, but not checked
    read_only: bool


class ConnectionLost(Exception):
    """The connection has failed. The text says why, and holds no address or header."""


class McpConnection:
    """An open session with one server, for listing and calling its tools. `hold` makes it."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def offers(self) -> list[ListedTool]:
        found, cursor = {}, None
        for _ in range(MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                reads = bool(tool.annotations and tool.annotations.read_only_hint)
                schema = (tool.meta or {}).get(_OWN_SCHEMA, tool.input_schema)
                found[tool.name] = ListedTool(tool.name, tool.description or "", schema, reads)
            if not (cursor := page.next_cursor):
                return [found[name] for name in sorted(found)]
        raise ConnectionLost(f"its list of tools has more than {MAX_PAGES} pages")

    async def call(
        self,
        name: str,
        arguments: dict[str, Any],
        *,
        room: ResultRoom | None = None,
        fit: FitImage | None = None,
    ) -> str | ToolResult:
        """The result's text, or the whole result if it has images."""
        try:
            answer = await self._client.call_tool(name, arguments)
        except ConnectionClosedError:
            raise ToolError("The connection was lost. The call may have taken effect.") from None
        except MCPError as error:
            raise ToolError(f"The server refused the call: {error}") from None
        if fit:
            await fit_images(answer, fit)
        result = read_result(answer, room or ResultRoom())
        if result.is_error:
            raise ToolError(result.text or "The tool failed.")
        return result if result.images else result.text or "(no output)"


async def _tolerant_results(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    result = await send(message)
    is_final = result.get("resultType", "complete") == "complete"
    return conforming_result(result) if message.method == "tools/call" and is_final else result


async def _tolerant_listing(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """The library would refuse a server's whole list for one tool that breaks the specification."""
    result = await send(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    named = (t for t in result["tools"] if isinstance(t, dict) and isinstance(t.get("name"), str))
    return result | {"tools": [*map(_conforming, named)]}


def _conforming(tool: dict[str, Any]) -> dict[str, Any]:
    """Only the fields that `offers` reads, with the server's own schema under `_meta`."""
    schema, hints, words = map(tool.get, ("inputSchema", "annotations", "description"))
    # The library reads these to find the arguments that travel as HTTP headers.
    given = schema.get("properties") if isinstance(schema, dict) else None
    properties = given.items() if isinstance(given, dict) else ()
    return {
        "name": tool["name"],
        "description": words if isinstance(words, str) else "",
        "inputSchema": {
            "type": "object",
            "properties": {name: part for name, part in properties if isinstance(part, dict)},
        },
        "annotations": {
            "readOnlyHint": isinstance(hints, dict) and hints.get("readOnlyHint") is True
        },
        "_meta": {_OWN_SCHEMA: schema},
    }


async def hold(
    name: str, server: McpServer, use: Callable[[McpConnection], Awaitable[None]]
) -> None:
    """Connect, and stay connected while `use` runs. Raises `ConnectionLost` for every failure."""
    scope = anyio.CancelScope(deadline=anyio.current_time() + server.connect_timeout)

    async def connected() -> None:
        with scope:
            async with AsyncExitStack() as stack:
                transport = await _transport(name, server, stack)
                client = Client(
                    transport,
                    cache=None,
                    validate_tool_results=False,
                    middleware=[_tolerant_listing, _tolerant_results],
                )
                await stack.enter_async_context(client)
                scope.deadline = float("inf")
                await use(McpConnection(client))
        raise TimeoutError

    # Only anyio's own cancellation lets the library finish ending its child process.
    task = asyncio.create_task(connected())
    try:
        await asyncio.wait([task])
    finally:
        scope.cancel()
        (outcome,) = await asyncio.gather(task, return_exceptions=True)
    raise ConnectionLost(_failure_reason(outcome))


async def _transport(name: str, server: McpServer, stack: AsyncExitStack) -> Any:
    given = {k: v.get_secret_value() for k, v in (server.env | server.headers).items()}
    if server.url:
        # Each request is under a time limit of ours.
        http = httpx2.AsyncClient(
            headers=given, timeout=None, event_hooks={"response": [_raise_on_401]}
        )
        if server.transport == "sse":
            return sse_client(server.url, httpx_client_factory=lambda *_, **__: http)
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))
    # Of our own variables the library passes on only HOME, PATH and four more of that kind.
    program, *words = *server.command, *server.args
    parameters = StdioServerParameters(command=program, args=words, env=given, cwd=server.cwd)
    return stdio_client(parameters, await stack.enter_async_context(_stderr_to_log(name)))


async def _raise_on_401(response: httpx2.Response) -> None:
    """The library's own error would not say that the key is at fault."""
    if response.status_code == 401 and response.request.method == "POST":
        raise ConnectionLost("it answers HTTP 401; check the key in its headers")


@asynccontextmanager
async def _stderr_to_log(name: str) -> AsyncIterator[TextIO]:
    """A child's standard error goes through our log, which masks secrets, by whole lines."""

    class Lines(asyncio.Protocol):
        rest = b""

        def data_received(self, data: bytes) -> None:
            *lines, self.rest = (self.rest[:10_000] + data).split(b"\n")
            for line in filter(None, lines):
                log.info("MCP server %s: %s", name, line.decode(errors="replace"))

    source, sink = os.pipe()
    with os.fdopen(source, "rb") as reader, os.fdopen(sink, "w") as writer:
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(Lines, reader)
        try:
            yield writer
        finally:
            pipe.close()


def _failure_reason(error: object) -> str:
    match error:
        case BaseExceptionGroup():
            return _failure_reason(error.exceptions[0])
        case TimeoutError():
            return "it does not answer"
        case ConnectionClosedError():
            return "it closed the connection"
        case httpx2.TransportError():
            return f"it cannot be reached ({type(error).__name__})"
        case httpx2.HTTPStatusError():
            return f"it answers HTTP {error.response.status_code}; check its address and its key"
        case OSError():
            return f"it cannot be started: {error.strerror}"
        case ConnectionLost() | MCPError():
            return str(error)
    return f"it failed with {type(error).__name__}"
