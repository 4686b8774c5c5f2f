"""An HTTP proxy that wants a password and tunnels to loopback alone."""

import asyncio
import base64
from contextlib import closing, suppress

PASSWORD = "pr0xy-pa55word"


class FakeProxy:
    async def __aenter__(self):
        self.targets = []
        self._tunnels = set()
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://bot:{PASSWORD}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        for tunnel in self._tunnels:
            tunnel.cancel()
        await asyncio.gather(*self._tunnels, return_exceptions=True)

    async def _serve(self, reader, writer):
        self._tunnels.add(asyncio.current_task())
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            head = await reader.readuntil(b"\r\n\r\n")
            method, target, _ = head.decode().split(" ", 2)
            host, _, port = target.rpartition(":")
            known = base64.b64encode(f"bot:{PASSWORD}".encode()) in head
            if method != "CONNECT" or host != "127.0.0.1" or not known:
                writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
                return
            self.targets.append(target)
            far_reader, far_writer = await asyncio.open_connection(host, int(port))
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))


async def _pipe(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
