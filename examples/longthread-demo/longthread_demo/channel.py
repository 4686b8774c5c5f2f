"""The channel `lines`: a direct chat over a TCP connection to this machine, a message a line.

The first line is a name and the password. Whoever knows the password can claim any name.
"""

import asyncio
import hmac
import re
import uuid
from collections.abc import Sequence
from contextlib import closing, suppress

from pydantic import Field

from bot.plugins import (
    Address,
    BaseChannelSettings,
    Clock,
    MenuItem,
    PluginChannel,
    Receive,
    Secret,
    SendLater,
    StartError,
    StoreError,
)


class LineSettings(BaseChannelSettings):
    """`[channels.lines]`, beside `allow_from` and the other keys that every channel has."""

    password: Secret
    port: int = Field(default=8700, gt=0, le=65535)


class LineChannel(PluginChannel[LineSettings]):
    """Holds each person's newest connection, to which the daemon's replies go."""

    settings_class = LineSettings

    def __init__(
        self, name: str, settings: LineSettings, clock: Clock, menu: Sequence[MenuItem]
    ) -> None:
        super().__init__(name, settings, clock, menu)
        self._connections: dict[str, asyncio.StreamWriter] = {}

    async def run(self, receive: Receive) -> None:
        port, tasks = self.settings.port, asyncio.TaskGroup()

        def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.create_task(self._talk(reader, writer, receive))

        try:
            server = await asyncio.start_server(connected, "127.0.0.1", port, start_serving=False)
        except OSError as error:
            raise StartError(f"[channels.{self.name}] cannot use port {port}: {error}.") from None
        with closing(server):
            async with tasks:
                await server.start_serving()
                await asyncio.Event().wait()  # until the daemon cancels this call

    async def deliver(self, to: Address, text: str, key: str) -> None:
        writer = self._connections.get(to.chat)
        if writer is None or writer.is_closing():
            raise SendLater(f"{to.chat} is not connected")
        writer.write(f"{text}\n".encode())
        await writer.drain()

    async def _talk(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, receive: Receive
    ) -> None:
        # A broken connection, an overlong line or a full disk ends this conversation alone.
        with closing(writer), suppress(OSError, ValueError, StoreError):
            login = re.fullmatch(rb"(\w{1,32}) (\S+)\s*", await reader.readline())
            password = self.settings.password.get_secret_value().encode()
            if not (login and hmac.compare_digest(login[2], password)):
                writer.write(b"The first line must be your name and the password.\n")
                return
            user = login[1].decode()
            self._connections[user] = writer
            async for line in reader:
                if text := line.decode(errors="replace").strip():
                    await receive([self.incoming(uuid.uuid4().hex, user, user, text)])
