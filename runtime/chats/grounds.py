"""What a chat's last answer rested on, read back from its transcript."""

from dataclasses import dataclass
from functools import partial

from runtime.chats.chat import Chat
from runtime.context.authorship import subjects
from runtime.context.notes import Note
from runtime.context.parts import MessagePart, parts_of
from runtime.messages import Entry, Kind, ToolCall
from runtime.store.base import retry_until_stored


@dataclass(frozen=True, slots=True)
class Grounds:
    """What the model had before it for one answer, for /why. What was erased since is missing."""

    asked: Entry  # with the passages that were recalled for it
    calls: list[tuple[ToolCall, Entry]]  # each with its result
    notes: dict[int, Note]  # by their numbers, those closest to the question and answer first
    changed_notes: int  # it had these too, and they have since been replaced or deleted
    since: float | None  # when the earlier turns in view began
    recalled_earlier: bool  # whether those had recalled passages too
    summary: Entry | None
    pins: int
    topic: set[str]  # the `subjects` of the question and the answer

    @property
    def overheard(self) -> bool:
        return MessagePart.OVERHEARD in parts_of(self.asked)


async def last_grounds(chat: Chat) -> Grounds | None:
    """None if there is no answer, or it was taken back and no earlier one is in view."""
    record, last = chat.view.record, chat.state.last_answer
    if not last.first_id or record.is_rewound(last.first_id):
        last = chat.newest_answer()

    async def read(first: int, through: int) -> list[Entry]:
        entries = partial(chat.services.store.entries, chat.id, first - 1, through)
        found = await retry_until_stored(entries, chat.services.clock)
        return [record.withholding(entry) for entry in found if not record.hides(entry.id)]

    turn = await read(last.first_id, last.last_id)
    if not turn or turn[0].kind is not Kind.USER:
        return None
    earlier = [e for e in await read(last.view_from, last.first_id - 1) if e.kind is Kind.USER]
    keys, topic = last.notes.split(), subjects(f"{turn[0].text}\n{turn[-1].text}")
    notes = [(number, note) for number, note in enumerate(chat.notes, 1) if note.key in keys]
    notes.sort(key=lambda pair: -len(topic & subjects(pair[1].text)))
    return Grounds(
        turn[0],
        _calls(turn),
        dict(notes),
        changed_notes=len(keys) - len(notes),
        since=earlier[0].at if earlier else None,
        recalled_earlier=any(entry.recalled for entry in earlier),
        summary=next(iter(await read(last.summary_id, last.summary_id)), None),
        pins=last.pins,
        topic=topic,
    )


def _calls(turn: list[Entry]) -> list[tuple[ToolCall, Entry]]:
    """Some servers use the same call ids in every round."""
    calls: dict[str, ToolCall] = {}
    answered = []
    for entry in turn:
        calls |= {call.id: call for call in entry.tool_calls}
        if entry.kind is Kind.TOOL_RESULT and entry.call_id in calls:
            answered.append((calls[entry.call_id], entry))
    return answered
