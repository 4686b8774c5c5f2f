"""A web site on loopback, and a resolver that asks no name server."""

import asyncio
import socket

from aiohttp import web
from aiohttp.abc import AbstractResolver


class FakeSite:
    def __init__(self, address="127.0.0.1", port=0):
        self.address, self.port = address, port
        self.requests = []
        self._pages = {}

    def page(self, path, body="", kind="text/plain", status=200, **headers):
        """A body of None never comes."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self._pages[path] = body, status, headers | {"Content-Type": kind}

    async def _serve(self, request):
        self.requests.append(request)
        body, status, headers = self._pages.get(request.path, ("", 404, {}))
        if body is None:
            await web.StreamResponse(headers=headers).prepare(request)
            await asyncio.Event().wait()
        body = body.encode() if isinstance(body, str) else body
        return web.Response(body=body, status=status, headers=headers)

    async def __aenter__(self):
        self._runner = web.ServerRunner(web.Server(self._serve, handler_cancellation=True))
        await self._runner.setup()
        await web.TCPSite(self._runner, self.address, self.port).start()
        self.port = self._runner.addresses[0][1]
        self.url = f"http://{self.address}:{self.port}"
        return self

    async def __aexit__(self, *exception):
        await self._runner.cleanup()


class FakeResolver(AbstractResolver):
    """Each name has a list of answers, given in turn. The last one repeats."""

    def __init__(self, answers):
        self._answers = answers

    async def resolve(self, host, port=0, family=0):
        if not (answers := self._answers.get(host)):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        addresses = answers.pop(0) if answers[1:] else answers[0]
        common = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [common | {"host": address} for address in addresses]

    async def close(self):
        pass
