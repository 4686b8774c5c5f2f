"""A list in place of the daemon, for a channel to hand its messages to."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Listener:
    def __init__(self, channel):
        self.channel = channel
        self.got = []

    async def receive(self, batch):
        self.got.extend(batch)

    @asynccontextmanager
    async def running(self, receive=None):
        task = asyncio.create_task(self.channel.run(receive or self.receive))
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
