"""The servers. Each yields the keys of a `[providers.<name>]` that reaches it on loopback."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from runtime.providers.local import SMALL_TEMPERATURE
from tests.world import free_port

WINDOW = 4096
Keys = dict[str, object]


@dataclass(frozen=True, slots=True)
class Setup:
    program: str
    model: Path
    threads: int
    folder: Path


@asynccontextmanager
async def ollama(setup: Setup) -> AsyncIterator[Keys]:
    host, modelfile = f"127.0.0.1:{free_port()}", setup.folder / "Modelfile"
    variables = {
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
        "OLLAMA_MODELS": str(setup.folder / "ollama"),
    }
    modelfile.write_text(f'FROM "{setup.model}"\nPARAMETER num_thread {setup.threads}\n')
    async with _running(setup, ["serve"], variables) as server:
        await _answering(server, f"http://{host}/api/version", setup)
        async with _running(setup, ["create", "chat", "-f", str(modelfile)], variables) as creation:
            if await creation.wait():
                raise SystemExit(f"Ollama did not take the model:\n{_log_end(setup)}")
        yield _keys(host)


@asynccontextmanager
async def llama_server(setup: Setup) -> AsyncIterator[Keys]:
    port = free_port()
    arguments = ["--model", str(setup.model), "--host", "127.0.0.1", "--port", str(port)]
    arguments += ["--ctx-size", str(WINDOW), "--parallel", "1", "--threads", str(setup.threads)]
    async with _running(setup, arguments, {"OPENBLAS_NUM_THREADS": str(setup.threads)}) as server:
        await _answering(server, f"http://127.0.0.1:{port}/health", setup)
        yield _keys(f"127.0.0.1:{port}")


@asynccontextmanager
async def embedded(setup: Setup) -> AsyncIterator[Keys]:
    yield {"kind": "local", "model": str(setup.model), "threads": setup.threads}


SERVERS = {"ollama": ollama, "llama-server": llama_server, "embedded": embedded}


def _keys(host: str) -> Keys:
    """The window, the size and the lack of tool calls are left for Longthread to find out."""
    return {
        "kind": "openai",
        "model": "chat",
        "base_url": f"http://{host}/v1",
        "extra_body": {"temperature": SMALL_TEMPERATURE},
    }


@asynccontextmanager
async def _running(
    setup: Setup, arguments: list[str], variables: dict[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    """With a home of its own, so that it leaves the user's models and keys alone."""
    with (setup.folder / "server.log").open("ab") as log:
        process = await asyncio.create_subprocess_exec(
            setup.program,
            *arguments,
            env={"PATH": os.defpath, "HOME": str(setup.folder)} | variables,
            stdin=DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError, TimeoutError):
            process.terminate()
            await asyncio.wait_for(process.wait(), 10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def _answering(server: asyncio.subprocess.Process, url: str, setup: Setup) -> None:
    async with aiohttp.ClientSession() as http:
        for _ in range(300):
            if server.returncode is not None:
                break
            with suppress(aiohttp.ClientError):
                async with http.get(url) as response:
                    if response.ok:
                        return
            await asyncio.sleep(1)
    raise SystemExit(f"{setup.program} did not start:\n{_log_end(setup)}")


def _log_end(setup: Setup) -> str:
    return (setup.folder / "server.log").read_text(errors="replace")[-1500:]
