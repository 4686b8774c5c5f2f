"""Showing that a slow reply is on its way.

A preview is disposable. The reply itself is a fresh send from the outbox, which never waits for
anything here; the preview is withdrawn after it.
"""

import asyncio
import json
import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from channels.base import DRAFT, Channel, Pacing, Piece, Previewing, SendLater, SendRefused
from channels.outbox.pacing import prioritised
from runtime.agents.draft import Draft
from runtime.messages import Priority
from runtime.store.base import Store, StoreError
from runtime.system.clock import Backoff, Clock
from runtime.system.tasks import TaskSet

log = logging.getLogger(__name__)

SLOW_AFTER = 1.0  # seconds; a faster turn makes no call but its reply
EVERY = 1.5
TYPING_RENEWED_AFTER = 4.0
DRAFT_FOR = 10.0  # no longer: under a draft, Telegram for Android cannot send even /stop
LONG = 10_000  # characters; longer texts render in a thread, so that other chats go on
WITHDRAW_TRIES = 6
CLOSE_GRACE = 2.0
# The next chunk has the other half of this character.
_TRAILING_SURROGATE = re.compile(r"[\ud800-\udbff]\Z")


async def rendered(channel: Channel, markdown: str) -> list[Piece]:
    if len(markdown) > LONG:
        return await asyncio.to_thread(channel.render, markdown)
    return channel.render(markdown)


class PendingSends(Protocol):
    """What `Previews` asks of `Delivery`, so that a preview never competes with a real send."""

    def sending(self, session_id: str) -> bool:
        """Whether a real message for this chat is waiting or under way."""

    async def settled(self, session_id: str) -> None:
        """Wait until this chat has no real message waiting or under way."""


@dataclass(slots=True)
class _Platform:
    """A channel that can preview, and its previews that are still showing."""

    channel: Previewing
    typing_only: bool
    pacing: Pacing | None
    to_withdraw: set[tuple[str, str]] = field(default_factory=set)  # chat and handle

    @property
    def mark(self) -> str:
        return f"previews:{self.channel.name}"


@dataclass(slots=True)
class _Turn:
    """The state of one running turn's preview and typing status."""

    platform: _Platform
    session_id: str
    draft: Draft = field(default_factory=Draft)
    handles: list[str] = field(default_factory=list)  # of its previews, oldest first
    shown: str = ""  # the preview's text
    draft_until: float = math.inf  # from then on, preview in a message and not in a draft
    typing_due: float = 0.0
    typing_shown: bool = False
    calling: bool = False  # a preview is on its way to the platform
    over: bool = False

    @property
    def handle(self) -> str:
        return self.handles[-1] if self.handles else ""

    @property
    def has_draft(self) -> bool:
        return self.handle.startswith(DRAFT)


class Previews:
    """Shows typing and the growing reply during slow turns, and withdraws each preview later."""

    def __init__(
        self,
        channels: Sequence[Channel],
        store: Store,
        clock: Clock,
        tool_line: Callable[[Sequence[str]], str],
        off: Sequence[str] = (),
    ) -> None:
        """The channels named in `off` show typing alone."""
        self.outbox: PendingSends | None = None
        self._platforms = [
            _Platform(
                channel, channel.name in off, channel if isinstance(channel, Pacing) else None
            )
            for channel in channels
            if isinstance(channel, Previewing)
        ]
        self._store = store
        self._clock = clock
        self._tool_line = tool_line
        self._turns: dict[str, _Turn] = {}
        self._watched: dict[str, Draft] = {}  # by their messages' keys
        self._tasks = TaskSet("a preview")

    async def start(self) -> None:
        """Remove the previews that an earlier run left."""
        for platform in self._platforms:
            marks = await self._store.marks(platform.mark)
            for session_id, handle in json.loads(marks.get(platform.mark, "[]")):
                platform.to_withdraw.add((session_id, handle))
                self._tasks.start(self._withdraw(platform, session_id, handle), traced=True)

    @contextmanager
    def watching(self, key: str, draft: Draft) -> Iterator[None]:
        """Have the turn of the message with this key write to a draft that the caller reads."""
        self._watched[key] = draft
        try:
            yield
        finally:
            del self._watched[key]

    @contextmanager
    def following(self, session_id: str, *, key: str = "") -> Iterator[Draft]:
        """Preview the yielded draft during a turn. The reply must be in the outbox by the exit."""
        platform = next((p for p in self._platforms if p.channel.owns(session_id)), None)
        if platform is None:
            yield Draft()
            return
        turn = self._turns[session_id] = _Turn(
            platform, session_id, self._watched.get(key, Draft())
        )
        follower = self._tasks.start(
            self._follow(turn, self._clock.now() + SLOW_AFTER), traced=True
        )
        try:
            yield turn.draft
        finally:
            turn.over = True
            self._turns.pop(session_id, None)
            if not turn.calling:  # a call that is cut off may leave a message with no handle
                follower.cancel()
            if turn.calling or turn.handles:
                self._tasks.start(self._withdraw_after_turn(turn, follower), traced=True)

    def text_so_far(self, session_id: str) -> str:
        """What the running turn's preview says, for a reader who comes in the middle."""
        return self._text(turn) if (turn := self._turns.get(session_id)) else ""

    def displaced(self, session_id: str) -> None:
        """A real message in mid-turn ends the typing status, and a draft on Telegram."""
        if turn := self._turns.get(session_id):
            turn.typing_due = 0.0
            if turn.has_draft:
                turn.shown = ""

    async def close(self) -> None:
        """Previews that cannot be withdrawn in time are withdrawn at the next start."""
        await self._tasks.close(CLOSE_GRACE)

    async def _follow(self, turn: _Turn, due: float) -> None:
        try:
            while not turn.over:
                await self._clock.sleep_until(due)
                now = self._clock.now()
                due = now + EVERY
                if not (self.outbox and self.outbox.sending(turn.session_id)):
                    await self._show(turn, now)
        except (SendLater, SendRefused) as error:
            log.info("%s: no more previews in this turn: %s", turn.session_id, error)
        except Exception:
            log.exception("%s: a preview failed", turn.session_id)

    async def _show(self, turn: _Turn, now: float) -> None:
        """Make at most one call: while a preview grows, the typing status is not needed."""
        text, lasting = self._text(turn), now >= turn.draft_until
        outdated = text != turn.shown or (lasting and turn.has_draft)
        if text and outdated and await self._preview(turn, text, lasting):
            turn.shown = text
            turn.draft_until = min(turn.draft_until, now + DRAFT_FOR)
            turn.typing_due = now + TYPING_RENEWED_AFTER
        elif not turn.over and now >= turn.typing_due:
            turn.typing_shown = True
            turn.typing_due = now + TYPING_RENEWED_AFTER
            await turn.platform.channel.show_typing(turn.session_id)

    def _text(self, turn: _Turn) -> str:
        """What the preview should say. Typing comes first, and is all that most turns need."""
        if turn.platform.typing_only or not turn.typing_shown:
            return ""
        draft = turn.draft
        text = f"{draft.text}\n\n{self._tool_line(draft.tools)}" if draft.tools else draft.text
        return _TRAILING_SURROGATE.sub("", text).rstrip()

    async def _preview(self, turn: _Turn, text: str, lasting: bool) -> bool:
        """Returns whether the platform had the capacity to show it."""
        platform, current = turn.platform, turn.handle
        if platform.pacing and not platform.pacing.has_room_for_preview(turn.session_id):
            return False  # before the rendering, which is most of a preview's cost
        tail = (await rendered(platform.channel, text))[-1]
        turn.calling = True
        try:
            handle = await platform.channel.preview(turn.session_id, tail, current, lasting=lasting)
        finally:
            turn.calling = False
        if handle and handle != current:
            turn.handles.append(handle)
            if not turn.has_draft:  # a draft fades by itself, so a restart need not know of it
                platform.to_withdraw.add((turn.session_id, handle))
                await self._save(platform)
        return handle is not None

    async def _withdraw_after_turn(self, turn: _Turn, follower: asyncio.Task[None]) -> None:
        await asyncio.wait([follower])
        for handle in turn.handles:
            await self._withdraw(turn.platform, turn.session_id, handle)

    async def _withdraw(self, platform: _Platform, session_id: str, handle: str) -> None:
        backoff = Backoff(self._clock)
        for _ in range(WITHDRAW_TRIES):
            if self.outbox:
                await self.outbox.settled(session_id)
            try:
                with prioritised(lambda: Priority.PREVIEW):
                    await platform.channel.withdraw(session_id, handle)
            except SendLater as error:
                log.warning("%s: a preview is not withdrawn yet: %s", session_id, error)
                await backoff.pause(error.retry_after or 0)
                continue
            except SendRefused as error:
                log.info("%s: a preview cannot be withdrawn: %s", session_id, error)
            if (session_id, handle) in platform.to_withdraw:
                platform.to_withdraw.remove((session_id, handle))
                await self._save(platform)
            return

    async def _save(self, platform: _Platform) -> None:
        try:
            await self._store.set_marks({platform.mark: json.dumps(sorted(platform.to_withdraw))})
        except StoreError as error:
            log.warning("A crash now could leave a preview behind: %s", error)
