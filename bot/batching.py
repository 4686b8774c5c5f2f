"""Which waiting messages are answered in one turn."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.commands import parse_command
from runtime.messages import Inbound

MOST_MESSAGES = 20
MOST_CHARS = 16_000
MOST_ATTACHMENTS = 10
MOST_PARTS = 100
PART_GAP = 10.0  # seconds between the dates of two parts


def companions(first: Inbound, waiting: Iterable[Inbound], *, late: bool) -> list[Inbound]:
    """The same person's later messages up to the next command, if `first` came during a turn.

    Never another person's: a turn has one person's rights, budget and time zone. The parts of an
    album or a split paste belong together, whichever of them mentions the bot.
    """
    batch = [first]
    for message in waiting:
        if message.crashes or (message.addressed and parse_command(message.text)[0]):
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
    return replace(
        batch[0],
        text="\n\n".join(message.text for message in batch if message.text),
        quoted="\n\n".join(dict.fromkeys(message.quoted for message in batch if message.quoted)),
        addressed=any(message.addressed for message in batch),
        images=tuple(image for message in batch for image in message.images),
        attachments=tuple(dict.fromkeys(a for message in batch for a in message.attachments)),
        continued=False,
    )


def _fits(batch: Sequence[Inbound]) -> bool:
    return (
        len(batch) <= MOST_MESSAGES
        and sum(len(message.text) for message in batch) <= MOST_CHARS
        and sum(len(message.attachments) for message in batch) <= MOST_ATTACHMENTS
    )
