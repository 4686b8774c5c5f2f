"""An agent's tools, and running a model's calls to them."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from pydantic import ValidationError

from runtime.messages import ToolCall
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, ToolResult
from runtime.tools.scheduler import CircularCalls, Tags, schedule
from runtime.tools.settings import ToolAccess
from runtime.tools.workspace import OutsideWorkspace, WorkspaceFull

log = logging.getLogger(__name__)

Record = Callable[[ToolCall, ToolResult], Awaitable[None]]


class Toolbox:
    def __init__(
        self,
        tools: Iterable[Tool[Any]],
        timeout: float | None = None,
        access: ToolAccess | None = None,
    ) -> None:
        self._timeout = timeout
        self._access = access or ToolAccess()
        self._tools = {tool.name: tool for tool in tools if self._access.admits(tool.name)}
        self.specs = tuple(tool.spec() for tool in self._tools.values())
        self.tokens = sum(spec.tokens for spec in self.specs)

    def for_agent(self, more: Iterable[Tool[Any]], access: ToolAccess) -> "Toolbox":
        return Toolbox([*self._tools.values(), *more], self._timeout, access)

    def without_chat(self, *also_without: str) -> "Toolbox":
        kept = (t for t in self._tools.values() if not t.needs_chat and t.name not in also_without)
        return Toolbox(kept, self._timeout, self._access)

    async def run_all(
        self, calls: Sequence[ToolCall], context: ToolContext, at_once: int, record: Record
    ) -> None:
        """Run a batch as the scheduler allows, recording the results in the model's order."""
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
            # Such a tool stays declared, or the cached prefix would change with each speaker.
            if self._access.is_for_admins(tool.name) and not context.caller.admin:
                raise ToolError(f"{tool.name} is for admins, and this request is not an admin's.")
            async with asyncio.timeout(None if tool.times_itself else self._timeout):
                return ToolResult(await tool.run(arguments, context))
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
        if tool is None:
            known = ", ".join(self._tools) or "none"
            raise ToolError(f"There is no tool named {call.name}. Tools: {known}.")
        try:
            return tool, tool.arguments.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            faults = (": ".join([*map(str, e["loc"]), e["msg"]]) for e in error.errors())
            raise ToolError(f"Invalid arguments: {'; '.join(faults)}") from None
