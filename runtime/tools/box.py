"""An agent's tools, and running a model's calls to them."""

import asyncio
import copy
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from runtime.messages import Entry, ToolCall
from runtime.providers.base import ToolSpec
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError, ToolResult
from runtime.tools.finder import (
    FIND_TOOLS,
    MOST_MATCHES,
    FindToolsArguments,
    ToolIndex,
    describe,
    select,
)
from runtime.tools.scheduler import CircularCalls, Tags, schedule
from runtime.tools.settings import ToolAccess
from runtime.tools.workspace import OutsideWorkspace, WorkspaceFull

log = logging.getLogger(__name__)

MOST_LISTED = 20  # in the error for an unknown tool

Record = Callable[[ToolCall, ToolResult], Awaitable[None]]


class Toolbox:
    """The tools that an agent may call. `specs` are those that every request declares.

    The others are held back: `find_tools` shows them, and they run when they are called.
    """

    def __init__(
        self,
        tools: Iterable[Tool[Any]],
        timeout: float | None = None,
        access: ToolAccess | None = None,
    ) -> None:
        self._timeout = timeout
        self._access = access or ToolAccess()
        self._tools = {tool.name: tool for tool in tools if self._access.admits(tool.name)}
        self._all_specs = tuple(tool.spec() for tool in self._tools.values())
        self._index = ToolIndex(self._all_specs)
        self._declare(None)

    def _declare(self, share: int | None) -> None:
        # An allow list need not name `find_tools`, which shows only tools that the list admits.
        findable = ToolAccess(deny=self._access.deny).admits(FIND_TOOLS)
        self._share, self._smaller = share, dict[int, Toolbox]()
        self._selection = selection = select(self._all_specs, share, findable=findable)
        self._findable = findable and bool(self._tools)
        self.specs, self.held_back = selection.declared, tuple(selection.held_back)
        self.tokens = sum(spec.tokens for spec in self.specs)
        self.most_tokens = self.tokens + selection.reserve  # with tools that were found

    def within(self, tokens: int) -> "Toolbox":
        """A toolbox that holds back what does not fit `tokens`.

        It never declares more than `self`.
        """
        if self.most_tokens <= tokens:
            return self
        if tokens not in self._smaller:
            self._smaller[tokens] = smaller = copy.copy(self)
            smaller._declare(tokens)
        return self._smaller[tokens]

    def specs_for(self, entries: Sequence[Entry]) -> tuple[ToolSpec, ...]:
        """What to declare with this history: `specs`, and the held-back tools found in it."""
        return self._selection.specs_for(entries)

    def for_agent(self, more: Iterable[Tool[Any]], access: ToolAccess) -> "Toolbox":
        return Toolbox([*self._tools.values(), *more], self._timeout, access)

    def without_chat(self, *also_without: str) -> "Toolbox":
        kept = (t for t in self._tools.values() if not t.needs_chat and t.name not in also_without)
        box = Toolbox(kept, self._timeout, self._access)
        return box if self._share is None else box.within(self._share)

    async def run_all(
        self, calls: Sequence[ToolCall], context: ToolContext, at_once: int, record: Record
    ) -> None:
        """Run a batch as the scheduler allows, recording the results in the model's order."""
        room = replace(context.room, tokens=context.room.tokens // max(1, len(calls)))
        context = replace(context, room=room)
        by_id, unrecorded = {call.id: call for call in calls}, deque(calls)
        results: dict[str, ToolResult] = {}
        slots, recording = asyncio.Semaphore(at_once), asyncio.Lock()

        async def finish(call_id: str, result: ToolResult) -> None:
            results[call_id] = result
            async with recording:
                while unrecorded and unrecorded[0].id in results:
                    call = unrecorded.popleft()
                    await record(call, results[call.id])

        async def run(call_id: str) -> None:
            async with slots:
                result = await self.run(by_id[call_id], context)
            await finish(call_id, result)

        try:
            groups = schedule({call.id: self._tags(call) for call in calls}).parallel_groups
        except CircularCalls as error:
            for call in calls:
                await finish(call.id, ToolResult(str(error), is_error=True))
            return
        for group in groups:
            async with asyncio.TaskGroup() as tasks:
                for call_id in group:
                    tasks.create_task(run(call_id))

    async def run(self, call: ToolCall, context: ToolContext) -> ToolResult:
        """Whatever goes wrong becomes an error result, so that the turn goes on."""
        try:
            tool, arguments = self._parse(call)
            # An admin-only tool stays declared, or the cached prefix would change with each
            # speaker.
            if self._access.is_for_admins(tool.name) and not context.caller.admin:
                raise ToolError(f"{tool.name} is for admins, and this request is not an admin's.")
            async with asyncio.timeout(None if tool.times_itself else self._timeout):
                result = await tool.run(arguments, context)
            return ToolResult(result) if isinstance(result, str) else result
        except TimeoutError:
            return ToolResult(f"{call.name} took too long and was stopped.", is_error=True)
        except (ToolError, OutsideWorkspace, WorkspaceFull) as error:
            return ToolResult(str(error), is_error=True)
        except OSError as error:
            # The full text would name a path of the host.
            return ToolResult(f"{call.name} failed: {error.strerror}", is_error=True)
        except Exception as error:
            log.exception("The tool %s failed", call.name)
            return ToolResult(f"{call.name} failed with {type(error).__name__}.", is_error=True)

    def _tags(self, call: ToolCall) -> Tags:
        try:
            tool, arguments = self._parse(call)
        except ToolError:
            return Tags()
        return tool.tags(arguments)

    def _parse(self, call: ToolCall) -> tuple[Tool[Any], Arguments]:
        tool = self._tools.get(call.name)
        # Even with nothing held back here: a fallback with a smaller window may have offered it.
        if tool is None and call.name == FIND_TOOLS and self._findable:
            tool = Tool(FIND_TOOLS, "", FindToolsArguments, self._find, READ_ONLY)
        if tool is None:
            raise ToolError(
                f"There is no tool named {call.name}. {self._suggestions_for(call.name)}"
            )
        try:
            return tool, tool.arguments.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            raise ToolError(f"Invalid arguments: {'; '.join(faults)}") from None

    def _suggestions_for(self, name: str) -> str:
        if len(self._tools) <= MOST_LISTED:
            return f"Tools: {', '.join(self._tools) or 'none'}."
        similar = ", ".join(spec.name for spec in self._index.search(name)[:MOST_MATCHES])
        more = f" {FIND_TOOLS} finds others." if self.held_back and self._findable else ""
        return f"Similar tools: {similar or 'none'}.{more}"

    async def _find(self, arguments: FindToolsArguments, context: ToolContext) -> str:
        # The first search reads every description.
        matches = await asyncio.to_thread(self._index.search, arguments.query)
        return describe(matches, self._selection, context.room)
