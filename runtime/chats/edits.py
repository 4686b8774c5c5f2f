"""What commands do to a chat between turns. The caller commits."""

import asyncio
from collections import deque
from dataclasses import replace

from runtime.chats.chat import Chat
from runtime.context import notes, rewind
from runtime.context.expiry import expired
from runtime.context.preamble import AFTER_STOP
from runtime.context.shorten import cut_to_tokens
from runtime.context.view import Checkpoint, Turn, end_of, pins_entry, split_turns
from runtime.events import Expired, HookContextAdded, PinsChanged, RewindTriggered, SessionReset
from runtime.messages import Entry, Inbound, Kind
from runtime.store.base import retry_until_stored
from runtime.store.state import SessionState
from runtime.tools.base import ToolError


def reset(chat: Chat, command: Inbound) -> None:
    now = chat.view.record
    if chat.last_id > now.reset_at:  # or a second /new would hide the first one's checkpoint
        chat.checkpoint("new")
    marker = chat.note(Kind.RESET, command)
    chat.history.reset()
    chat.view = replace(
        chat.view, record=rewind.after_reset(now, marker.id), summary=None, hook=None
    )
    chat.waiting.clear()
    notices = replace(chat.state.notices, trims=replace(chat.state.notices.trims, untold=0))
    chat.state = SessionState(scale=chat.state.scale, provider=chat.state.provider, notices=notices)
    chat.pending.events.append(SessionReset(now.reset_at + 1, marker.id))


async def last_turn(chat: Chat) -> Turn:
    """Empty if there is none."""
    turns = split_turns([*chat.view.entries, *await _left_out_since(chat)])
    return turns[-1] if turns else ()


async def undo(chat: Chat, command: Inbound) -> Entry | None:
    """Take back the last turn, and return the message that began it."""
    if not (turn := await last_turn(chat)):
        return None
    asked = turn[0]
    await chat.load(rewind.without_turn(chat.view.record, turn))
    _mark(chat, command, RewindTriggered(asked.id, end_of(turn), "last turn"))
    chat.update(stopped=asked.preamble.startswith(AFTER_STOP))
    return asked


async def _left_out_since(chat: Chat) -> list[Entry]:
    """The turns after the view's last one, which were left out of it."""
    record, services = chat.view.record, chat.services
    last = max((entry.id for entry in chat.view.entries), default=record.starts_after)
    ids = {n for n in record.left_out if n > last and not record.is_rewound(n)}
    if not ids:
        return []
    entries = await retry_until_stored(
        lambda: services.store.entries(chat.id, last, max(ids)), services.clock
    )
    return [entry for entry in entries if entry.id in ids]


async def rewind_to(chat: Chat, command: Inbound, checkpoint: Checkpoint) -> Checkpoint:
    """Return the view to a checkpoint. The result is the checkpoint that leads back here."""
    marker, back = chat.last_id + 1, chat.checkpoint("rewind")
    await chat.load(rewind.back_at(chat.view.record, checkpoint, marker))
    _mark(chat, command, RewindTriggered(checkpoint.last_id + 1, marker, checkpoint.name))
    unanswered = any(entry.kind is not Kind.ASSISTANT for entry in chat.view.entries[-1:])
    started = checkpoint.last_id > checkpoint.record.reset_at
    chat.update(last_compaction=marker, started=started, stopped=unanswered)
    return back


async def undo_summary(chat: Chat, command: Inbound) -> bool:
    """False if there is no summary, or the checkpoint from before it is no longer kept."""
    now, marker = chat.view.record, chat.last_id + 1
    then = next(
        (
            checkpoint.record
            for checkpoint in await checkpoints(chat)
            if checkpoint.cause == "compaction" and checkpoint.last_id + 1 == now.summary_id
        ),
        None,
    )
    if then is None:
        return False
    await chat.load(rewind.without_summary(now, then, marker))
    _mark(chat, command, RewindTriggered(now.summary_id, now.summary_id, "before the summary"))
    chat.update(last_compaction=marker, compactions=max(0, chat.state.compactions - 1))
    return True


async def checkpoints(chat: Chat) -> list[Checkpoint]:
    return await retry_until_stored(
        lambda: chat.services.store.checkpoints(chat.id), chat.services.clock
    )


def pin_room(chat: Chat) -> int:
    return chat.limits.budget // 10


def set_pins(chat: Chat, pins: tuple[str, ...]) -> bool:
    """False if that adds a pin and they would take more than `pin_room`."""
    entry, grows = pins_entry(pins), len(pins) > len(chat.view.record.pins)
    if entry and grows and chat.limits.scaled(entry.tokens) > pin_room(chat):
        return False
    chat.view = chat.view.with_pins(pins)
    chat.pending.events.append(PinsChanged(len(pins)))
    return True


def remember(chat: Chat, note: str, replaces: str) -> str:
    """This one is made in mid-turn, by a tool. The result is for the model."""
    kept, note = chat.view.record.notes, notes.one_line(note)
    if replaces := notes.one_line(replaces).casefold():
        others = tuple(old for old in kept if replaces not in old.casefold())
        if len(kept) - len(others) != 1:
            raise ToolError("`replaces` must match exactly one of these:\n" + "\n".join(kept))
        kept = others
    kept = notes.added(kept, [note], notes.room(chat.limits))
    if not notes.has(kept, note):
        raise ToolError("The notes are full. Replace one, or have the user see /memory.")
    chat.view = chat.view.with_notes(kept)
    return "Noted."


def set_hook_context(chat: Chat, output: str) -> None:
    """It replaces the last output, and takes a tenth of the budget at most."""
    if output:
        text = cut_to_tokens(output, chat.limits.unscaled(chat.limits.budget // 10))
        preamble = "[Context from the operator:]\n"
        entry = chat.append(Entry(Kind.HOOK, text, preamble=preamble, **chat.provenance("hook")))
        chat.view = chat.view.with_hook(entry)
        chat.pending.events.append(HookContextAdded(entry.id))


async def expire(chat: Chat, cutoff: float) -> str:
    """Times can be out of order, so this stops before the first entry that must stay."""
    store, before = chat.services.store, chat.view
    stays = await retry_until_stored(
        lambda: store.first_since(chat.id, cutoff), chat.services.clock
    )
    chat.view = after = expired(before, stays - 1 if stays else chat.last_id)
    if after is not before:
        chat.pending.expire_through = through = after.record.expired_through
        chat.waiting = deque((e for e in chat.waiting if e.id > through), chat.waiting.maxlen)
        in_view = after.record.epoch != before.record.epoch
        chat.pending.events.append(Expired(before.record.expired_through + 1, through, in_view))
    return ""


async def leave_out(chat: Chat, message: Inbound) -> str:
    """Take a turn that was set aside out of the view, or the next one would go on with it."""
    for turn in split_turns(chat.view.entries)[-1:]:
        if turn[0].trace_id == message.trace_id:
            chat.view = chat.view.leaving_out(turn)
    return ""


async def forget(chat: Chat) -> None:
    await asyncio.to_thread(chat.workspace.erase)
    chat.erase()


def _mark(chat: Chat, command: Inbound, event: RewindTriggered) -> None:
    chat.note(Kind.REWIND, command)
    chat.update(unmeasured=False)
    chat.pending.events.append(event)
