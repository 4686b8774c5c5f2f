"""The tools of MCP servers."""

import asyncio
import importlib
import logging
import re
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict

from runtime.system.clock import Clock, deadline
from runtime.system.tasks import Supervisor
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, ToolResult, always
from runtime.tools.mcp.schema import PortableSchema, UnusableSchema, shortened
from runtime.tools.scheduler import Tags
from runtime.tools.settings import McpServer, McpSettings

if TYPE_CHECKING:
    from runtime.tools.mcp.connection import ListedTool, McpConnection

log = logging.getLogger(__name__)

CHECK_EVERY = 60.0
LONGEST_PAUSE = 300.0
_MAX_NAME = 64

FitImage = Callable[[bytes], Awaitable[bytes]]  # converts an image for providers, if it can


class Unchecked(Arguments):
    """Any object. The server checks it against its own schema."""

    model_config = ConfigDict(extra="allow")


def tool_name(server: str, tool: str) -> str:
    """A name that every provider accepts. It depends on no other tool, so it never changes."""
    name = f"mcp_{server}__{tool}"
    valid = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if valid == name and len(name) <= _MAX_NAME:
        return name
    return f"{valid[: _MAX_NAME - 9]}_{zlib.crc32(name.encode()):08x}"


class _Server:
    """One MCP server: keeps its connection up, and turns the tools that it lists into `Tool`s."""

    def __init__(
        self,
        name: str,
        settings: McpServer,
        clock: Clock,
        changed: Callable[[], None],
        fit: FitImage | None,
    ) -> None:
        self.name = name
        self.tools: list[Tool[Any]] = []  # kept in an outage, so that the prompt cache holds
        self.problem: str | None = "it is still connecting"
        self.tried = asyncio.Event()
        self._settings = settings
        self._clock = clock
        self._changed = changed
        self._fit = fit
        self._listed: list[ListedTool] = []
        self._connection: McpConnection | None = None
        # Set after a failed call, to check that the server is alive.
        self._check_now = asyncio.Event()
        self._pause = 1.0

    async def stay_connected(self) -> None:
        try:
            await asyncio.to_thread(importlib.import_module, "runtime.tools.mcp.connection")
        except ImportError:
            return self._report("the mcp extra is not installed; install longthread[mcp]")
        from runtime.tools.mcp.connection import ConnectionLost, hold

        while True:
            try:
                await hold(self.name, self._settings, self._watch)
            except ConnectionLost as error:
                self._report(self._settings.masked(str(error)))
            await self._clock.sleep_until(self._clock.now() + self._pause)
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    def _report(self, problem: str | None) -> None:
        if problem is None and self.problem:
            log.info("The MCP server %s is up, with %d tools", self.name, len(self.tools))
        elif problem != self.problem:
            log.warning("The MCP server %s is down: %s", self.name, problem)
        self.problem = problem
        self.tried.set()

    async def _watch(self, connection: "McpConnection") -> None:
        """Listing the tools again both finds new ones and shows that the server is alive."""
        began, limit = self._clock.now(), self._settings.connect_timeout
        try:
            while True:
                self._check_now.clear()
                async with asyncio.timeout(limit):
                    offers = await connection.offers()
                if offers != self._listed:
                    self._listed, self.tools = offers, await asyncio.to_thread(self._tools, offers)
                    self._changed()
                # A call may keep the server busy.
                self._connection, limit = connection, self._settings.timeout
                self._report(None)
                await self._until_next_check()
        finally:
            self._connection = None
            if self._clock.now() - began >= CHECK_EVERY:  # not a server that keeps crashing
                self._pause = 1.0

    async def _until_next_check(self) -> None:
        with suppress(TimeoutError):
            async with deadline(self._clock, self._clock.now() + CHECK_EVERY):
                await self._check_now.wait()

    def _tools(self, offers: list["ListedTool"]) -> list[Tool[Any]]:
        tools = []
        for listed_tool in (tool for tool in offers if self._settings.offers(tool.name)):
            try:
                tools.append(self._tool(listed_tool, PortableSchema(listed_tool.schema)))
            except UnusableSchema as error:
                log.warning(
                    "MCP server %s: the tool %r is left out: %s", self.name, listed_tool.name, error
                )
        return tools

    def _tool(self, listed_tool: "ListedTool", schema: PortableSchema) -> Tool[Unchecked]:
        masked = self._settings.masked

        async def run(arguments: Unchecked, context: ToolContext) -> str | ToolResult:
            if self._connection is None:
                raise ToolError(f"The MCP server {self.name} is down. Try again later.")
            given = schema.restore(arguments.model_extra or {})
            try:
                async with asyncio.timeout(self._settings.timeout):
                    result = await self._connection.call(
                        listed_tool.name, given, room=context.room, fit=self._fit
                    )
            except Exception as error:
                self._check_now.set()
                if isinstance(error, ToolError):
                    raise ToolError(masked(str(error))) from None
                raise
            if isinstance(result, str):
                return masked(result)
            return replace(result, text=masked(result.text))

        tags = Tags(read_only=listed_tool.read_only, concurrent_safe=listed_tool.read_only)
        return Tool(
            tool_name(self.name, listed_tool.name),
            shortened(masked(listed_tool.description)),
            Unchecked,
            run,
            always(tags),
            times_itself=True,
            schema=schema.parameters,
        )


class McpServers:
    """All configured MCP servers, kept connected in the background, and their current tools."""

    def __init__(self, settings: McpSettings, clock: Clock, fit: FitImage | None = None) -> None:
        self.tools: tuple[Tool[Any], ...] = ()  # a new tuple whenever the tools change
        self._servers = [
            _Server(name, server, clock, self._gather, fit)
            for name, server in settings.servers.items()
        ]
        self._supervisor = Supervisor(clock)

    @property
    def problems(self) -> dict[str, str | None]:
        return {server.name: server.problem for server in self._servers}

    def _gather(self) -> None:
        self.tools = tuple(tool for server in self._servers for tool in server.tools)

    def start(self, supervisor: Supervisor | None = None) -> None:
        """Connect in the background."""
        self._supervisor = supervisor or self._supervisor
        for server in self._servers:
            self._supervisor.start(f"mcp {server.name}", server.stay_connected)

    async def settled(self) -> None:
        """Wait until each server has answered or failed once."""
        for server in self._servers:
            await server.tried.wait()

    async def close(self) -> None:
        await self._supervisor.stop(*(f"mcp {server.name}" for server in self._servers))
