"""Programs that the admin has run at set points. A failing one is logged and skipped."""

import asyncio
import json
import logging
import os
import shlex
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from runtime.section import Duration, Section

log = logging.getLogger(__name__)

MAX_OUTPUT_BYTES = 100_000
# What a hook prints reaches a model, so it gets no variable that could hold a secret.
_PASSED_ON = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR")

HookEvent = Literal["pre_compact", "session_start"]


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


class Hook(Section):
    event: HookEvent
    command: Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_words)]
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
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    process = await asyncio.create_subprocess_exec(
        *hook.command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, process_group=0
    )
    try:
        output = await _exchange(process, facts)
        if code := await process.wait():
            raise ChildProcessError(f"it exited with {code}")
        return output.decode(errors="replace").strip()
    except BaseException:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.communicate()
        raise


async def _exchange(process: Process, facts: str) -> bytes:
    assert process.stdin
    assert process.stdout
    process.stdin.write(facts.encode() + b"\n")
    process.stdin.close()
    try:
        await process.stdout.readexactly(MAX_OUTPUT_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise ChildProcessError(f"it printed more than {MAX_OUTPUT_BYTES} bytes")
