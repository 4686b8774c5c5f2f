"""Which waiting messages are answered in one turn."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, takewhile

from bot import texts
from bot.commands import parse_command
from runtime.chats.chat import Chat
from runtime.chats.services import Services
from runtime.chats.session import Session
from runtime.chats.turn import is_begun
from runtime.messages import Inbound
from runtime.store.base import retry_until_stored
from runtime.system.workers import KeyedWorkers

MOST_MESSAGES = 20
MOST_CHARS = 16_000
MOST_ATTACHMENTS = 10
MOST_PARTS = 100
PART_GAP = 10.0  # seconds between the dates of two parts
WAIT_FOR_PARTS = 1.5  # nothing marks the last part of an album or a split paste
MOST_OVERHEARD = 200  # in one commit

Admits = Callable[[Inbound], Awaitable[bool]]  # whether its sender may still talk there


class Batcher:
    """Queues messages for `Inbox`, and merges those that belong to one turn."""

    def __init__(
        self, lanes: KeyedWorkers[Inbound], services: Services, *, admits: Admits | None = None
    ) -> None:
        self._admits = admits
        self._workers = lanes
        self._services = services
        self._late: set[str] = set()  # the keys of waiting messages that came during a turn

    def submit(self, messages: Sequence[Inbound]) -> None:
        self._late.update(m.key for m in messages if self._workers.is_busy(m.session_id))
        for message in messages:
            self._workers.submit(message.session_id, message)

    async def gather(self, first: Inbound, session: Session) -> Inbound:
        """Merge the waiting messages that belong with `first` into one.

        The merge is stored, so a restart finds just the one message.
        """
        late = first.key in self._late
        self._late.discard(first.key)
        may_grow = first.continued or (late and self._workers.waiting(session.id))
        if not may_grow or _never_merges(first) or is_begun(await session.chat(), first):
            return first
        queue, clock = self._workers.queue(session.id), self._services.clock
        seen, others = None, messages_to_merge(first, queue, late=late)
        while others != seen and _may_get_more_parts((first, *others)[-1], queue):
            await clock.sleep(WAIT_FOR_PARTS)
            seen, others = others, messages_to_merge(first, queue, late=late)
        if not others:
            return first
        message = joined([first, *others])
        await retry_until_stored(lambda: self._services.store.merge(message, others), clock)
        between = takewhile(lambda waiting: waiting is not others[-1], queue)
        overheard = [m for m in between if _is_overheard(m) and m not in others]
        for taken in (*others, *overheard):
            queue.remove(taken)
            self._late.discard(taken.key)
        if overheard:  # before the turn, since the merged messages may refer to them
            await self._keep_as_context(overheard, session)
        return message

    async def overhear(self, first: Inbound, session: Session) -> None:
        """Keep `first` as context, in one commit with the overheard messages right behind it."""
        queue = self._workers.queue(session.id)
        talk = list(islice(takewhile(_is_overheard, queue), MOST_OVERHEARD - 1))
        for _ in talk:
            self._late.discard(queue.popleft().key)
        await self._keep_as_context([first, *talk], session)

    async def _keep_as_context(self, talk: Sequence[Inbound], session: Session) -> None:
        admitted = [m for m in talk if not self._admits or await self._admits(m)]

        async def keep(chat: Chat) -> str:
            for message in map(with_attachments_named, admitted):
                chat.overhear(message)
            return ""

        await session.edit(keep, done=replace(talk[0], also_done=tuple(m.key for m in talk[1:])))


def messages_to_merge(first: Inbound, waiting: Iterable[Inbound], *, late: bool) -> list[Inbound]:
    """The same person's later messages up to the next command, if `first` came during a turn.

    Never another person's: a turn has one person's rights, budget and time zone. The parts of an
    album or a split paste belong together, whichever of them mentions the bot.
    """
    batch = [first]
    for message in waiting:
        if _never_merges(message):
            break
        if message.sender != first.sender:
            continue
        last = batch[-1]
        is_part = last.continued and abs(message.at - last.at) <= PART_GAP
        if is_part and len(batch) < MOST_PARTS:
            batch.append(message)
        elif message.addressed:
            if not (late and any(m.addressed for m in batch) and _fits([*batch, message])):
                break
            batch.append(message)
    return batch[1:]


def joined(batch: Sequence[Inbound]) -> Inbound:
    authors = {message.quoted_from for message in batch if message.quoted or message.quoted_from}
    return replace(
        batch[0],
        quoted_from=authors.pop() if len(authors) == 1 else "",
        text="\n\n".join(message.text for message in batch if message.text),
        quoted="\n\n".join(dict.fromkeys(message.quoted for message in batch if message.quoted)),
        addressed=any(message.addressed for message in batch),
        images=tuple(image for message in batch for image in message.images),
        attachments=tuple(dict.fromkeys(a for message in batch for a in message.attachments)),
        continued=False,
    )


def with_attachments_named(message: Inbound) -> Inbound:
    """Name the attachments in the text: those of overheard messages are not downloaded."""
    posted = (texts.posted(item.kind, item.name) for item in message.attachments)
    return replace(message, text="\n".join([message.text, *posted]).strip())


def _is_overheard(message: Inbound) -> bool:
    return not (message.addressed or message.continued)


def _may_get_more_parts(last: Inbound, waiting: Sequence[Inbound]) -> bool:
    """Whether a further part may still come. None will if a much later message already waits."""
    return last.continued and not (waiting and waiting[-1].at - last.at > PART_GAP)


def _never_merges(message: Inbound) -> bool:
    return bool(message.crashes or (message.addressed and parse_command(message.text)[0]))


def _fits(batch: Sequence[Inbound]) -> bool:
    return (
        len(batch) <= MOST_MESSAGES
        and sum(len(message.text) for message in batch) <= MOST_CHARS
        and sum(len(message.attachments) for message in batch) <= MOST_ATTACHMENTS
    )
