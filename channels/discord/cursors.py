"""How far each channel has been stored, so that a new session knows where to read on."""

import asyncio
import logging
from datetime import UTC, datetime

from discord.utils import time_snowflake

from runtime.store.base import Store, StoreError
from runtime.system.clock import Clock

log = logging.getLogger(__name__)

SAVE_AFTER = 5.0  # seconds. A stale cursor only rereads messages, which the inbox drops.
_REORDER_MARGIN = 60_000 << 22  # a minute, in ids: channels' messages arrive only roughly in order
# The names in the store: the floor, a channel's cursor, and a direct chat's person.
_FLOOR, _AT, _DM = "floor", "at:", "dm:"


class Cursors:
    """The id of the last stored message in each channel. `Backlog` moves it; `Backfill` reads it.

    The floor is a cursor for all channels at once, unknown channels included. The floor begins at
    the bot's first start, which is why older history is never answered.
    """

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._started = time_snowflake(datetime.fromtimestamp(clock.now(), UTC))
        self._prefix = ""
        self._values: dict[str, int] = {}
        self._unsaved: set[str] = set()
        self._moved = asyncio.Event()

    async def load(self, bot: int) -> None:
        if self._values:
            return
        prefix = self._prefix = f"discord:{bot}:read:"
        marks = await self._store.marks(prefix)
        if not marks:
            marks = {prefix + _FLOOR: str(self._started)}
            await self._store.set_marks(marks)
        self._values = {name.removeprefix(prefix): int(value) for name, value in marks.items()}

    def after(self, channel: int) -> int:
        """The id up to which nothing in this channel is left to read."""
        return max(self._cursor_of(channel), self._values[_FLOOR])

    def direct_chats(self) -> dict[int, int]:
        """The person of each known direct chat (0 if unknown), most recently used chat first."""
        names = [name for name in self._values if name.startswith(_DM)]
        chats = {int(name.removeprefix(_DM)): self._values[name] for name in names}
        return {chat: chats[chat] for chat in sorted(chats, key=self._cursor_of, reverse=True)}

    async def remember_direct(self, channel: int, person: int) -> None:
        """Saved at once, since Discord does not list a bot's direct chats."""
        name = f"{_DM}{channel}"
        if name not in self._values or (person and not self._values[name]):
            await self._store.set_marks({self._prefix + name: str(person)})
            self._values[name] = person

    def move(self, channel: int, message: int, *, everywhere: bool) -> None:
        """Note that a message is stored.

        `everywhere`: so are all earlier ones, in every channel.
        """
        self._set(f"{_AT}{channel}", max(self._cursor_of(channel), message))
        floor = self._values[_FLOOR]
        if message <= floor:  # our clock was ahead of Discord's at the first start
            self._set(_FLOOR, message - 1)
        elif everywhere:
            self._set(_FLOOR, max(floor, message - _REORDER_MARGIN))

    async def keep_saved(self) -> None:
        while True:
            await self._moved.wait()
            await self._clock.sleep_until(self._clock.now() + SAVE_AFTER)
            await self.save()

    async def save(self) -> None:
        self._moved.clear()
        if not (values := {name: self._values[name] for name in self._unsaved}):
            return
        try:
            await self._store.set_marks({self._prefix + n: str(v) for n, v in values.items()})
        except StoreError as error:
            log.warning("Discord: the cursors are not saved yet: %s", error)
            self._moved.set()
        else:
            self._unsaved -= {name for name in values if values[name] == self._values[name]}

    def _cursor_of(self, channel: int) -> int:
        return self._values.get(f"{_AT}{channel}", 0)

    def _set(self, name: str, value: int) -> None:
        if self._values.get(name) != value:
            self._values[name] = value
            self._unsaved.add(name)
            self._moved.set()
