"""Showing that a slow reply is on its way."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from channels.base import Channel
from runtime.clock import Clock
from runtime.draft import Draft
from runtime.store.base import Store


class Previews:
    def __init__(
        self,
        channels: Sequence[Channel],
        store: Store,
        clock: Clock,
        tool_line: Callable[[Sequence[str]], str],
        off: Sequence[str] = (),
    ) -> None:
        """The channels named in `off` show typing alone."""

    async def start(self) -> None:
        """Remove the previews that an earlier run left."""

    @contextmanager
    def following(self, session_id: str) -> Iterator[Draft]:
        """It spans a turn, whose reply is in the outbox by the end."""
        yield Draft()

    async def close(self) -> None: ...
