"""Fewer tools for a small model, which picks wrongly from a long list."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from runtime.providers.base import Completion, ModelInfo, Request, ToolSpec
from runtime.providers.guards.wrapper import Wrapper

log = logging.getLogger(__name__)

# These need several exact steps, destroy work, or do what automatic recall does.
WITHHELD = ("delete_file", "edit_file", "read_history", "search_history", "subagent")
SHORT_LIST = 7  # an admin who allows no more tools than this gets them all


def few_tools(tools: Sequence[ToolSpec]) -> tuple[ToolSpec, ...]:
    """It goes by the list alone, never by a message, so the cached prefix lasts."""
    return tuple(t for t in tools if len(tools) <= SHORT_LIST or t.name not in WITHHELD)


class FewTools(Wrapper):
    _small = False

    async def start(self) -> ModelInfo:
        info = await self._inner.start()
        self._small = info.small
        if info.small and info.supports_tools:
            log.info(
                "%s is small, so an agent with more than %d tools does not offer it %s",
                *(info.model, SHORT_LIST, ", ".join(WITHHELD)),
            )
        return info

    async def complete(self, request: Request) -> Completion:
        if self._small:
            request = replace(request, tools=few_tools(request.tools))
        return await self._inner.complete(request)
