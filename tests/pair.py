"""Two daemons on one PostgreSQL database, each a process of its own."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import urlsplit

import aiohttp

from tests.process import spawned
from tests.world import free_port, merged, to_toml


class Line:
    """A relay on loopback to the tests' server. While it is cut, it passes on nothing at all."""

    def __init__(self, url):
        self._url = url
        self._server_port = urlsplit(url).port
        self._whole = asyncio.Event()
        self._relays = set()
        self.cut, self.mend = self._whole.clear, self._whole.set

    async def __aenter__(self):
        self.mend()
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        port = self._listener.sockets[0].getsockname()[1]
        self.url = self._url.replace(f":{self._server_port}/", f":{port}/")
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        self.mend()
        await asyncio.gather(*self._relays)

    async def _relay(self, from_client, to_client):
        self._relays.add(asyncio.current_task())
        with suppress(OSError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
            await asyncio.gather(
                self._pass_on(from_client, to_server), self._pass_on(from_server, to_client)
            )
        to_client.close()

    async def _pass_on(self, reader, writer):
        with suppress(OSError):
            while (data := await reader.read(2**16)) and await self._whole.wait():
                writer.write(data)
        await self._whole.wait()
        writer.close()


class Node:
    """One daemon, with a port, a configuration and a log of its own."""

    def __init__(self, folder, name, config):
        self.port = free_port()
        self.config = folder / f"{name}.toml"
        self.config.write_text(to_toml(merged(config, {"gateway": {"port": self.port}})))
        self._log = folder / f"{name}.log"
        self._running = AsyncExitStack()

    @property
    def log(self):
        return self._log.read_text()

    async def start(self):
        log = self._running.enter_context(self._log.open("ab"))
        running = spawned("run", "--config", self.config, stdout=log, stderr=log)
        self.process = await self._running.enter_async_context(running)

    async def kill(self):
        await self._running.aclose()

    async def get(self, path="/healthz"):
        url = f"http://127.0.0.1:{self.port}{path}"
        async with aiohttp.ClientSession() as http, http.get(url) as response:
            return response.status, await response.json()

    async def role(self):
        """None unless it is well."""
        with suppress(aiohttp.ClientError):
            status, health = await self.get()
            return health["role"] if status == 200 else None

    async def becomes(self, *roles):
        async with asyncio.timeout(90):
            while await self.role() not in roles:
                assert self.process.returncode is None, self.log
                await asyncio.sleep(0.05)


@asynccontextmanager
async def pair(world, *, leaders_url=None, one_data_dir=True, **options):
    """Yields the leader and the standby."""
    config = world.config(**options)
    leader = Node(
        world.folder, "first", merged(config, {"store": {"url": leaders_url or world.store_url}})
    )
    elsewhere = {} if one_data_dir else {"data_dir": str(world.folder / "elsewhere")}
    standby = Node(world.folder, "second", config | elsewhere)
    async with AsyncExitStack() as stack:
        for node, role in (leader, "leader"), (standby, "standby"):
            stack.push_async_callback(node.kill)
            await node.start()
            await node.becomes(role)
        yield leader, standby
