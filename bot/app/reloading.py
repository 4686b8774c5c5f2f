"""Making a running daemon read its file again: on SIGHUP, or when `config set` asks.

A command asks over a socket in data_dir. Unlike a process id, that cannot lead to another process,
not even from outside a container, and it carries the outcome back.
"""

import asyncio
import json
import logging
import signal
import socket
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bot.app.logs import set_up_logging
from bot.config.files import ConfigError
from bot.config.load import find_config, load_settings
from bot.config.paths import set_variables
from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.system.masking import mask
from runtime.system.tasks import cancel

if TYPE_CHECKING:
    from bot.app.daemon import Daemon

log = logging.getLogger(__name__)

PATIENCE = 20.0  # seconds for the daemon's answer


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of a request to reload."""

    other_file: bool = False  # the daemon was started with another file, and did nothing
    error: str = ""
    waiting: list[str] = field(default_factory=list)  # the sections that need a restart
    variables: list[str] = field(default_factory=list)  # the names of the daemon's overrides


def _socket(data_dir: Path) -> Path:
    return data_dir / "locks" / "reload.sock"


class Reloader:
    """Runs a daemon, and reloads it on request, one request at a time."""

    def __init__(self, daemon: "Daemon", settings: Settings, path: Path | None) -> None:
        self._daemon = daemon
        self._settings = settings
        self._path = path
        self._secrets = set(settings.secrets())
        self._lock = asyncio.Lock()

    async def run(self) -> None:
        hung_up = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hung_up.set)
        tasks = asyncio.create_task(self._on_signal(hung_up)), asyncio.create_task(self._serve())
        try:
            await self._daemon.run(reread=self._read)
        finally:
            for task in tasks:
                await cancel(task)

    async def _on_signal(self, hung_up: asyncio.Event) -> None:
        while await hung_up.wait():
            hung_up.clear()
            await self._reload()

    async def _serve(self) -> None:
        path = _socket(self._settings.data_dir)
        while True:
            await self._daemon.started()  # only the holder of the daemon's lock may take the socket
            try:
                server = await asyncio.start_unix_server(self._answer, path)
            except OSError as error:
                log.warning("`config set` cannot reach this daemon at %s: %s", path, error)
                return
            try:
                await self._daemon.stopped()
            finally:
                server.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError, ValueError, ConfigError):
                asked = (await asyncio.wait_for(reader.readline(), PATIENCE)).decode().strip()
                ours = find_config(self._path)
                same = ours and asked == _identity(ours)
                outcome = await self._reload() if same else Outcome(other_file=True)
                writer.write(json.dumps(asdict(outcome)).encode() + b"\n")
                await writer.drain()
        finally:
            writer.close()

    def _read(self) -> Settings:
        read = load_settings(find_config(self._path))
        self._secrets.update(read.secrets())
        set_up_logging(self._settings.logging, self._secrets, console=False)
        return read

    async def _reload(self) -> Outcome:
        async with self._lock:
            await self._daemon.started()  # a standby reads the file when it leads, and not now
            try:
                waiting = await self._daemon.reload(self._read())
            except Exception as error:
                unexpected = not isinstance(error, ConfigError | StartError)
                log.error("Keeping the running configuration:\n%s", error, exc_info=unexpected)
                return Outcome(error=mask(str(error), self._secrets) or type(error).__name__)
        return Outcome(waiting=waiting, variables=set_variables())


def _identity(file: Path) -> str:
    """The same for every path to one file, such as a container's and its host's."""
    with suppress(OSError):
        found = file.stat()
        return f"{found.st_dev}:{found.st_ino}"
    return "missing"


def ask_to_reload(data_dir: Path, file: Path) -> Outcome | None:
    """None if no daemon takes requests there. Raises `TimeoutError` if one has yet to answer."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        try:
            connection.connect(str(_socket(data_dir)))
            connection.sendall(f"{_identity(file)}\n".encode())
            with connection.makefile() as answer:
                return Outcome(**json.loads(answer.readline()))
        except TimeoutError:
            raise
        except (OSError, ValueError, TypeError):
            return None
