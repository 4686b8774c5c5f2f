"""The `longthread` command as a process of its own."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Ended(NamedTuple):
    code: int
    out: str
    err: str


@asynccontextmanager
async def spawned(*arguments, stdin=DEVNULL, stdout=PIPE, stderr=PIPE):
    command = sys.executable, "-m", "bot", *map(str, arguments)
    process = await asyncio.create_subprocess_exec(
        *command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=ROOT
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.communicate()


async def ended(process, stdin=None):
    out, err = await process.communicate(stdin)
    return Ended(process.returncode, (out or b"").decode(), (err or b"").decode())


async def longthread(*arguments, stdin=""):
    async with spawned(*arguments, stdin=PIPE) as process:
        return await ended(process, stdin.encode())


async def logged(process, words):
    async with asyncio.timeout(20):
        while words not in (line := (await process.stderr.readline()).decode()):
            assert line, "the daemon ended"
