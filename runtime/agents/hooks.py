"""Hooks: the admin's programs, run at set points. A failing hook is logged and skipped."""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from runtime.system.process import Command, inherited, running
from runtime.system.section import Duration, Section

log = logging.getLogger(__name__)

MAX_OUTPUT_BYTES = 100_000

HookEvent = Literal["pre_compact", "session_start"]


class Hook(Section):
    """`[[hooks]]`."""

    event: HookEvent
    command: Annotated[Command, Field(min_length=1)]
    timeout: Duration = 10.0


async def run_hooks(hooks: Sequence[Hook], event: HookEvent, **facts: object) -> str:
    """Run an event's hooks in order, with the facts as JSON on standard input; join the output."""
    outputs = []
    for hook in hooks:
        if hook.event == event:
            try:
                async with asyncio.timeout(hook.timeout):
                    outputs.append(await _run(hook, json.dumps({"event": event, **facts})))
            except (OSError, ValueError) as error:
                why = str(error) or f"no end within {hook.timeout:g} s"
                log.warning("The %s hook %s was skipped: %s", event, hook.command[0], why)
    return "\n".join(filter(None, outputs))


async def _run(hook: Hook, facts: str) -> str:
    environment, feed = inherited("HOME", "TMPDIR"), f"{facts}\n".encode()
    async with running(
        hook.command, environment, MAX_OUTPUT_BYTES, feed=feed, with_errors=False
    ) as child:
        await child.finished.wait()
        if child.flooded:
            raise ChildProcessError(f"it printed more than {MAX_OUTPUT_BYTES} bytes")
        if child.code:
            raise ChildProcessError(f"it exited with {child.code}")
    return child.text
