"""Reads from Discord's history the messages that the gateway did not deliver.

A new gateway session replays nothing from before it, so every channel has a gap until the channel
is known to be quiet or its history has been read. A live message waits only for the gap in its own
channel.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

import discord
from discord.utils import time_snowflake

from channels.base import Incoming
from channels.discord.backlog import Arrival, Backlog
from channels.discord.client import OUTAGES, Client, describe, is_refusal, retry_after
from channels.discord.cursors import Cursors
from channels.discord.history import PAGE, Closed, History
from channels.discord.incoming import read_edit, read_message
from runtime.store.base import StoreError
from runtime.system.clock import Backoff, Clock
from runtime.system.workers import KeyedWorkers

log = logging.getLogger(__name__)

CAPACITY = 10_000  # live messages in memory; the rest are read from the history later
MOST_DIRECT_CHATS = 1000  # each costs a request in every new session


@dataclass(slots=True)
class _Gap:
    """A channel that may have missed messages, and the live messages that wait behind those."""

    channel: int
    server: int | None
    person: int = 0  # of a direct chat
    held: dict[tuple[int, str], Arrival] = field(default_factory=dict)  # live messages, by `order`
    widened: bool = False  # more was missed since the last page was asked for
    begun: bool = False
    tried: asyncio.Event = field(default_factory=asyncio.Event)  # a first page was asked for


class Backfill:
    """The client's `Listener`: passes live and missed messages to the `Backlog`, in order."""

    def __init__(
        self,
        people: Sequence[int],
        open_direct: Callable[[int], Awaitable[int]],
        cursors: Cursors,
        backlog: Backlog,
        clock: Clock,
    ) -> None:
        self._people_to_find = deque(people)  # people whose direct chat may not be known yet
        self._open_direct = open_direct
        self._cursors = cursors
        self._backlog = backlog
        self._clock = clock
        self._gaps: dict[int, _Gap] = {}
        # The channels with no gap, and the ids last read in each.
        self._caught_up: dict[int, set[int]] = {}
        self._held = 0  # messages held at all gaps; a counter, since there may be 1,000 gaps
        self._session_began = 0  # the time, as a Discord id
        self._queued_gaps: deque[tuple[Client, _Gap]] = deque()
        self._work = asyncio.Event()
        self._workers: KeyedWorkers[Callable[[], Awaitable[None]]] = KeyedWorkers(lambda job: job())
        self._failures: dict[str, str] = {}
        self._warned: set[str] = set()

    @property
    def problem(self) -> str | None:
        return next(iter(self._failures.values()), None)

    async def run(self) -> None:
        """Start on the gaps one by one, so that connecting causes no burst of requests."""
        try:
            while True:
                await self._work.wait()
                while self._queued_gaps:
                    client, gap = self._queued_gaps.popleft()
                    self._begin(client, gap)
                    await gap.tried.wait()
                self._work.clear()
        finally:
            await self._workers.close()

    def new_session(self, client: Client) -> None:
        self._session_began = time_snowflake(datetime.fromtimestamp(self._clock.now(), UTC))
        self._caught_up.clear()
        for gap in self._gaps.values():
            gap.widened = True
        for channel in list(self._cursors.direct_chats())[:MOST_DIRECT_CHATS]:
            self._queue_gap(client, channel, None)
        self._workers.submit("people", partial(self._find_direct_chats, client))

    def server_appeared(self, client: Client, server: discord.Guild) -> None:
        for channel in (*server.channels, *server.threads):
            if isinstance(channel, discord.abc.Messageable):
                newest = channel.last_message_id or 0
                if channel.id in self._gaps or newest > self._after(client, channel.id, server.id):
                    self._queue_gap(client, channel.id, server.id)
                else:
                    self._caught_up[channel.id] = set()

    def said(self, client: Client, message: discord.Message) -> None:
        channel = message.channel.id
        self._session_began = min(self._session_began, message.id)  # our clock may be ahead
        if message.id in self._caught_up.get(channel, ()):  # the history was ahead of the gateway
            return
        arrival = Arrival(channel, message.id, read_message(message, client.own_id))
        self._add_or_hold(client, arrival, message.guild.id if message.guild else None)

    def edited(self, client: Client, message: discord.Message) -> None:
        when = time_snowflake(message.edited_at or message.created_at)
        # An older edit comes up only because its message was pinned or its link unfurled.
        if when >= self._session_began and (edit := read_edit(message, client.own_id)):
            self.add_aside(client, edit, max(when, message.id))

    def add_aside(
        self, client: Client, incoming: Incoming, when: int, *, stored: asyncio.Event | None = None
    ) -> bool:
        """Queue an edit or an interaction among its channel's messages.

        False if there is no room.
        """
        arrival = Arrival(
            int(incoming.places[0]), when, incoming, aside=incoming.message.key, stored=stored
        )
        server = int(incoming.places[-1]) if incoming.message.in_group else None
        return self._add_or_hold(client, arrival, server)

    def _add_or_hold(self, client: Client, arrival: Arrival, server: int | None) -> bool:
        """Add the arrival to the backlog, or hold it at its channel's gap.

        False if there is no room.
        """
        full = len(self._backlog) + self._held >= CAPACITY
        if arrival.channel in self._caught_up and not full:
            behind = self._gaps or self._people_to_find or any(g.unavailable for g in client.guilds)
            self._backlog.add(replace(arrival, nothing_missed=not behind))
            return True
        gap = self._gap(arrival.channel, server)
        if arrival.incoming and not gap.server:
            gap.person = int(arrival.incoming.message.sender_id.user)
        if full:
            gap.widened = True
            self._warn_once("too many messages wait for the store; the rest will be read later")
        elif arrival.order not in gap.held:
            gap.held[arrival.order] = arrival
            self._held += 1
        self._begin(client, gap)  # somebody is waiting, so this gap skips the queue
        return not full

    def _gap(self, channel: int, server: int | None) -> _Gap:
        self._caught_up.pop(channel, None)
        return self._gaps.setdefault(channel, _Gap(channel, server))

    def _queue_gap(self, client: Client, channel: int, server: int | None) -> None:
        gap = self._gap(channel, server)
        gap.widened = True
        if server:  # first: this channel has new messages, and most direct chats have none
            self._queued_gaps.appendleft((client, gap))
        else:
            self._queued_gaps.append((client, gap))
        self._work.set()

    def _begin(self, client: Client, gap: _Gap) -> None:
        if not gap.begun:
            gap.begun = True
            self._workers.submit(f"discord:{gap.channel}", partial(self._fill, client, gap))

    def _after(self, client: Client, channel: int, server: int | None) -> int:
        """The id to read on from. Messages from before the bot joined the server are skipped."""
        guild = client.get_guild(server) if server else None
        joined = guild.me.joined_at if guild and guild.me else None
        earliest = time_snowflake(joined) if joined else 0
        return max(self._cursors.after(channel), earliest)

    async def _fill(self, client: Client, gap: _Gap) -> None:
        history = History(client, gap.channel, gap.server)
        step = partial(self._read_page, client, gap, history)
        while gap is self._gaps.get(gap.channel):
            await self._retry(f"channel {gap.channel}", step)

    async def _read_page(self, client: Client, gap: _Gap, history: History) -> None:
        try:
            if not gap.server:
                await self._cursors.remember_direct(gap.channel, gap.person)
            await self._backlog.stored()  # so the cursor is current, and memory holds one page
            gap.widened = False
            page = await history.page(self._after(client, gap.channel, gap.server))
        except Closed as closed:
            self._warn_once(
                f"cannot read the history of channel {gap.channel} ({closed}), "
                "so what is said there while the bot is away goes unanswered"
            )
            page = []
        finally:
            gap.tried.set()
        last = len(page) < PAGE and not gap.widened
        due = {arrival.order: arrival for arrival in page}
        for order in list(gap.held):
            if last or (page and order <= page[-1].order):  # nothing before it is missing now
                due[order] = gap.held.pop(order)
                self._held -= 1
        for order in sorted(due):
            self._backlog.add(due[order])
        if last:
            del self._gaps[gap.channel]
            self._caught_up[gap.channel] = {arrival.id for arrival in page}

    async def _find_direct_chats(self, client: Client) -> None:
        known = set(self._cursors.direct_chats().values())
        while self._people_to_find:
            if (person := self._people_to_find[0]) not in known:
                await self._retry(f"user {person}", partial(self._find, client, person))
            self._people_to_find.popleft()

    async def _find(self, client: Client, person: int) -> None:
        try:
            channel = await self._open_direct(person)
        except discord.HTTPException as error:
            if not is_refusal(error) and error.status != 404:
                raise
            self._warn_once(f"cannot open a direct chat with user {person} ({describe(error)})")
            return
        await self._cursors.remember_direct(channel, person)
        if channel not in self._caught_up and channel not in self._gaps:
            self._queue_gap(client, channel, None)

    async def _retry(self, subject: str, step: Callable[[], Awaitable[None]]) -> None:
        backoff = Backoff(self._clock)
        while True:
            try:
                await step()
            except (StoreError, *OUTAGES) as error:
                failure = f"cannot catch up with {subject} ({describe(error)}); retrying"
                self._failures[subject] = failure
                log.warning("Discord: %s", failure)
                await backoff.pause(retry_after(error) or 0)
            else:
                self._failures.pop(subject, None)
                return

    def _warn_once(self, news: str) -> None:
        if news not in self._warned:
            self._warned.add(news)
            log.warning("Discord: %s", news)
