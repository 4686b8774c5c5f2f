"""The `exec` tool."""

import asyncio
import logging
import math
import shutil
from contextlib import suppress

from pydantic import Field

from runtime.context.shorten import cut_to_chars
from runtime.system.process import Child, inherited, running
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError, always
from runtime.tools.builtin import sandbox
from runtime.tools.scheduler import Tags
from runtime.tools.settings import ExecSettings
from runtime.tools.workspace import Workspace

log = logging.getLogger(__name__)

MAX_OUTPUT_BYTES = 2_000_000
MEASURE_EVERY = 0.5


class ExecArguments(Arguments):
    command: str = Field(min_length=1)


class Shell:
    """Implements `exec`. Without a working sandbox, each command needs an admin's approval."""

    def __init__(self, settings: ExecSettings) -> None:
        self._settings = settings
        self._sandboxed: bool | None = None
        self._probing = asyncio.Lock()

    def tool(self) -> Tool[ExecArguments]:
        description = (
            "Run a shell command in the workspace. Whatever it starts ends with it, after "
            f"{self._settings.timeout:g} s at most."
        )
        alone = always(Tags(destructive=True))
        return Tool("exec", description, ExecArguments, self._run, alone, times_itself=True)

    async def _has_sandbox(self) -> bool:
        async with self._probing:
            if self._sandboxed is None:
                if problem := await sandbox.problem():
                    log.warning("Each exec command will need an admin's approval: %s", problem)
                self._sandboxed = not problem
        return self._sandboxed

    async def _run(self, arguments: ExecArguments, context: ToolContext) -> str:
        workspace = context.workspace
        if "\0" in arguments.command:
            raise ToolError("A command cannot hold a NUL character.")
        if not await self._has_sandbox():
            if context.host is None:
                raise ToolError("There is no sandbox, and this run has no admin to ask.")
            await context.host.approve(context.caller, arguments.command)
        try:
            return await self._execute(arguments.command, workspace)
        finally:
            await asyncio.to_thread(workspace.unlock)

    async def _execute(self, text: str, workspace: Workspace) -> str:
        settings, folder = self._settings, await asyncio.to_thread(workspace.locate, ".")
        used = await asyncio.to_thread(workspace.used) if workspace.quota else 0
        command = _shell(text, workspace.quota - used if workspace.quota else None)
        if self._sandboxed:
            data_dir = workspace.root.parent.parent.resolve()
            command = sandbox.confined(folder, network=settings.network, hidden=data_dir) + command
        environment = inherited() | {"HOME": str(folder)}
        async with running(command, environment, MAX_OUTPUT_BYTES, folder=folder) as child:
            try:
                async with asyncio.timeout(settings.timeout):
                    # In a full workspace a command may still run, so that it can delete.
                    fault = await _watch(child, workspace, max(used, workspace.quota))
            except TimeoutError:
                fault = f"stopped after {settings.timeout:g} s"
            child.kill()
            await _within(1, child.finished)  # a process that left the group may hold the output
        if child.flooded:
            fault = f"stopped for printing more than {MAX_OUTPUT_BYTES} bytes"
        output = cut_to_chars(child.text, settings.max_output_chars) or "(no output)"
        if fault or child.code:
            raise ToolError(f"{output}\n[{fault or f'exit code {child.code}'}]")
        return output


def _shell(command: str, room: int | None) -> list[str]:
    """The command stays an argument of its own. No file may outgrow the room that is left."""
    shell = shutil.which("bash", path=sandbox.PATH) or "/bin/sh"
    limit = "" if room is None else f"ulimit -f {max(0, math.ceil(room / 512))}; "  # in blocks
    return ["/bin/sh", "-c", f'ulimit -c 0; {limit}exec "$0" -c -- "$1"', shell, command]


async def _watch(child: Child, workspace: Workspace, most: int) -> str | None:
    """Wait for the command's end, or say that it has filled the workspace."""
    while True:
        ended = await _within(MEASURE_EVERY, child.exited)
        used = await asyncio.to_thread(workspace.used) if workspace.quota else 0
        hit_ulimit = ended and child.code and used >= workspace.quota > 0
        if used > most or hit_ulimit:
            return f"the workspace is full: {used} of {workspace.quota} bytes. Delete some files"
        if ended:
            return None


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
