"""What tools have the program do in a chat: send a file, and ask an admin."""

from bot.people import People
from runtime.clock import Clock
from runtime.messages import File, Outbound
from runtime.store.base import Store, insist
from runtime.tools.base import Caller, ToolError


class ToolHost:
    def __init__(self, people: People, store: Store, clock: Clock) -> None:
        self._people = people
        self._store = store
        self._clock = clock

    async def send_file(self, caller: Caller, file: File, caption: str) -> None:
        await self._post(Outbound(caller.session_id, caption, file=file))

    async def approve(self, caller: Caller, command: str) -> None:
        raise ToolError("No admin can be asked.")

    async def _post(self, *posts: Outbound) -> None:
        await insist(lambda: self._store.accept([], posts), self._clock)
