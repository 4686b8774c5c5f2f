"""An HTTP or SOCKS proxy that wants a password and tunnels to loopback alone."""

import asyncio
import base64
import socket
from contextlib import closing, suppress

PASSWORD = "pr0xy-pa55word"
_ANSWERS = {  # granted, and refused
    "http": (b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n"),
    "socks4": (b"\0\x5a" + bytes(6), b"\0\x5b" + bytes(6)),
    "socks5": (b"\5\0\0\1" + bytes(6), b"\5\2\0\1" + bytes(6)),
}
SCHEMES = tuple(_ANSWERS)


class FakeProxy:
    def __init__(self, scheme="http"):
        self._scheme = scheme

    async def __aenter__(self):
        self.targets = []
        self._tunnels = set()
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        self.url = f"{self._scheme}://bot:{PASSWORD}@127.0.0.1:{port}"
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        for tunnel in self._tunnels:
            tunnel.cancel()
        await asyncio.gather(*self._tunnels, return_exceptions=True)

    async def _serve(self, reader, writer):
        self._tunnels.add(asyncio.current_task())
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            host, port, known = await getattr(self, f"_{self._scheme}")(reader, writer)
            granted, refused = _ANSWERS[self._scheme]
            if host != "127.0.0.1" or not known:
                writer.write(refused)
                return
            self.targets.append(f"{host}:{port}")
            far_reader, far_writer = await asyncio.open_connection(host, int(port))
            writer.write(granted)
            await asyncio.gather(_pipe(reader, far_writer), _pipe(far_reader, writer))

    async def _http(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        host, _, port = target.rpartition(":")
        known = base64.b64encode(f"bot:{PASSWORD}".encode()) in head
        return host, port, known and method == "CONNECT"

    async def _socks4(self, reader, writer):
        """It knows user names, and no passwords."""
        head, user = await reader.readexactly(8), await reader.readuntil(b"\0")
        return socket.inet_ntoa(head[4:]), int.from_bytes(head[2:4]), user == b"bot\0"

    async def _socks5(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await reader.readexactly(1)
        writer.write(b"\5\2" if 2 in await counted() else b"\5\xff")
        await reader.readexactly(1)
        known = (await counted(), await counted()) == (b"bot", PASSWORD.encode())
        writer.write(b"\1\0" if known else b"\1\1")
        request = await reader.readexactly(10)  # for an IPv4 address
        return socket.inet_ntoa(request[4:8]), int.from_bytes(request[8:]), known


async def _pipe(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
