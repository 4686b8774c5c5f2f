"""This machine: the file, the data, the ports, the sandbox, and what is installed."""

import asyncio
import os
import shlex
import shutil
import stat
from collections.abc import AsyncIterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import aiohttp

from bot.app.data import has_database, has_left_chats_behind, opened_engine, opened_store
from bot.auth.token import held
from bot.checks import CheckFailed, Finding, failure, ok, warning
from bot.config.files import read_text
from bot.config.settings import Settings
from bot.gateway import address_of
from runtime.errors import StartError
from runtime.store.engines.sqlite import check_sqlite_version
from runtime.store.lock import DAEMON, has_leader
from runtime.tools.builtin import sandbox

_LITTLE_ROOM = 100_000_000  # bytes
_SHORT_TOKEN = 20


def is_running(settings: Settings) -> bool:
    """Whether a daemon uses this data_dir. Raises `StartError` if the lock cannot be read."""
    return held(settings.data_dir, DAEMON) is not None


async def leads_anywhere(settings: Settings) -> bool:
    """Whether a daemon leads on PostgreSQL, perhaps on another machine."""
    with suppress(StartError):  # `check_store` reports it
        if url := settings.store.url:
            return await has_leader(url.get_secret_value())
    return False


async def check_file(path: Path | None, settings: Settings) -> AsyncIterator[Finding]:
    yield await asyncio.to_thread(_file, path, settings)


def _file(path: Path | None, settings: Settings) -> Finding:
    if not path or not path.is_file():
        return ok("There is no file; the settings come from variables and defaults.")
    mode, text = stat.S_IMODE(path.stat().st_mode), read_text(path)
    remedy = f"Run chmod 600 {shlex.quote(str(path))}"
    if mode & stat.S_IWOTH:
        return failure(f"Anyone on this machine can change {path}.", remedy)
    # A short secret is a placeholder, such as a local server's key.
    if mode & stat.S_IROTH and any(len(s) >= 8 and s in text for s in settings.secrets()):
        return failure(f"{path} holds a secret, and anyone on this machine can read it.", remedy)
    return ok(f"{path} is valid, and has mode {mode:o}.")


async def check_store(settings: Settings) -> AsyncIterator[Finding]:
    """This creates nothing: run as root, it would leave a folder that the daemon cannot use."""
    data = settings.data_dir
    remedy = "Run this as the daemon's user, give that user the folder, or change data_dir."
    try:
        folder = next(path for path in (data, *data.parents) if path.exists())
    except OSError as error:
        raise CheckFailed(f"Cannot read {data}: {error.strerror}.", remedy) from None
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise CheckFailed(f"{folder} is not a folder that can be written to.", remedy)
    if (free := shutil.disk_usage(folder).free) < _LITTLE_ROOM:
        yield warning(f"The disk of {data} has {free / 1e6:.0f} MB free.", "Make room on it.")
    place, verdict = str(settings.database), "is sound"
    if settings.store.url:
        place, verdict = "The PostgreSQL database", "answers"
    try:
        check_sqlite_version()
        if not has_database(settings):
            yield ok(f"The first start will create {settings.database}.")
            return
        running = is_running(settings)  # a running daemon's /healthz says whether it can write
        async with opened_store(settings, read_only=running) as store:
            if not running and not await store.writable():
                raise CheckFailed(f"{place} cannot be written.", "Make room on its disk.")
    except StartError as error:
        raise CheckFailed("The database cannot be used.", str(error)) from None
    yield ok(f"{place} {verdict}{'' if running else ' and can be written'}.")
    if settings.store.url:
        async with opened_engine(settings, read_only=True) as database:
            if await has_left_chats_behind(settings, database):
                yield warning(
                    f"PostgreSQL has no chats, and those in {settings.database} are not used.",
                    "Before the first start, run longthread store copy --to postgresql",
                )


async def check_gateway(settings: Settings) -> AsyncIterator[Finding]:
    if (token := settings.gateway.token) and len(token) < _SHORT_TOKEN:
        yield warning(
            "gateway.token is short, and whoever guesses it can read every chat.",
            f"Use {_SHORT_TOKEN} random characters or more, or remove it to have one generated.",
        )
    if not is_running(settings):
        if await leads_anywhere(settings):
            yield ok("A daemon with another data_dir leads.")
            with suppress(aiohttp.ClientError, ValueError):
                here = address_of(settings.gateway.host, settings.gateway.port)
                if role := (await _health(here)).get("role"):
                    yield ok(f"The daemon at {here} is the {role}.")
                    return
        yield await _port("gateway", settings.gateway.host, settings.gateway.port)
        if (telegram := settings.channels.telegram) and (hook := telegram.webhook):
            yield await _port("channels.telegram.webhook", hook.host, hook.port)
        return
    address, remedy = held(settings.data_dir, "gateway"), "The daemon's log says more."
    try:
        if not address:
            raise aiohttp.ClientError
        health = await _health(address)
    except aiohttp.ClientError:
        raise CheckFailed(
            "A daemon has this data_dir, but its gateway is silent.", remedy
        ) from None
    role = f", as the {health['role']}" if "role" in health else ""
    yield ok(f"The daemon is running, at {address}{role}.")
    for part, state in health["checks"].items():
        if state != "ok":
            yield failure(f"The daemon reports, for {part}: {state}.", remedy)


async def _health(address: str) -> Any:
    async with aiohttp.ClientSession() as http, http.get(f"{address}/healthz") as response:
        return await response.json()


async def _port(table: str, host: str, port: int) -> Finding:
    loop = asyncio.get_running_loop()
    try:
        (await loop.create_server(asyncio.Protocol, host, port)).close()
    except OSError as error:
        return failure(
            f"Cannot listen on {host}:{port} ({error.strerror}).",
            f"Stop the program that has the port, or change host or port in [{table}].",
        )
    return ok(f"{host}:{port} is free for [{table}].")


async def check_sandbox(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.tools.exec.enabled:
        yield ok("None is needed, since the exec tool is off.")
    elif problem := await sandbox.problem():
        yield warning(
            f"Each command of the exec tool needs an admin's approval, because {problem}.",
            "Install bubblewrap, and let this user create user namespaces.",
        )
    else:
        yield ok("bubblewrap works.")


async def check_extras(settings: Settings) -> AsyncIterator[Finding]:
    listens = bool(settings.channels.configured()) and settings.media.voice.kind == "local"
    for extra, modules, needed, finding, loss in (
        (
            "documents",
            "anydoc pypdfium2 trafilatura PIL",
            True,
            warning,
            "documents cannot be read",
        ),
        ("voice", "faster_whisper", listens, warning, "voice notes are not transcribed"),
        ("mcp", "mcp", settings.mcp.servers, failure, "no MCP server can be used"),
    ):
        if all(map(find_spec, modules.split())):
            yield ok(f"`{extra}` is installed.")
        elif needed:
            remedy = f"In Longthread's checkout, run pip install '.[{extra}]'"
            yield finding(f"`{extra}` is not installed, so {loss}.", remedy)
