"""The tools of MCP servers."""

from typing import Any

from runtime.clock import Clock
from runtime.tools.base import Tool
from runtime.tools.settings import McpSettings


class McpServers:
    def __init__(self, settings: McpSettings, clock: Clock) -> None:
        self.tools: tuple[Tool[Any], ...] = ()  # another tuple whenever they change
        self.problems: dict[str, str | None] = {}  # by server

    def start(self) -> None:
        """Connect in the background."""

    async def settled(self) -> None:
        """Wait until each server has answered or failed once."""

    async def close(self) -> None: ...
