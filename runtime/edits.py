"""What commands do to a chat between turns. The caller commits."""

import asyncio
import shutil
from dataclasses import replace

from runtime.chat import Chat
from runtime.context import rewind
from runtime.context.shorten import cut_to_tokens
from runtime.context.view import Checkpoint, ViewRecord, pins_entry, split_turns
from runtime.events import HookContextAdded, PinsChanged, RewindTriggered, SessionReset
from runtime.messages import Entry, Inbound, Kind
from runtime.state import SessionState
from runtime.store.base import insist


def reset(chat: Chat, command: Inbound) -> Checkpoint:
    checkpoint, now = chat.checkpoint("new"), chat.view.record
    marker = chat.note(Kind.RESET, command)
    chat.history.reset()
    chat.view = replace(chat.view, record=rewind.afresh(now, marker.id), summary=None, hook=None)
    chat.waiting.clear()
    notices = replace(chat.state.notices, trims=replace(chat.state.notices.trims, untold=0))
    chat.state = SessionState(scale=chat.state.scale, notices=notices)
    chat.pending.events.append(SessionReset(now.reset_at + 1, marker.id))
    return checkpoint


async def undo(chat: Chat, command: Inbound) -> Entry | None:
    """Take back the last turn in view, and return the message that began it."""
    turns = split_turns(chat.view.entries)
    if not turns:
        return None
    turn = turns[-1]
    await _switch(chat, rewind.without_turn(chat.view.record, turn))
    _mark(chat, command, RewindTriggered(turn[0].id, turn[-1].id, "last turn"))
    return turn[0]


async def rewind_to(chat: Chat, command: Inbound, checkpoint: Checkpoint) -> Checkpoint:
    """Return the view to a checkpoint. The result is the checkpoint that leads back here."""
    marker, back = chat.last_id + 1, chat.checkpoint("rewind")
    await _switch(chat, rewind.back_at(chat.view.record, checkpoint, marker))
    _mark(chat, command, RewindTriggered(checkpoint.last_id + 1, marker, checkpoint.name))
    chat.update(last_compaction=marker, started=True)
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
    await _switch(chat, rewind.without_summary(now, then, marker))
    _mark(chat, command, RewindTriggered(now.summary_id, now.summary_id, "before the summary"))
    chat.update(last_compaction=marker, compactions=max(0, chat.state.compactions - 1))
    return True


async def checkpoints(chat: Chat) -> list[Checkpoint]:
    return await insist(lambda: chat.services.store.checkpoints(chat.id), chat.services.clock)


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


def set_hook_context(chat: Chat, output: str) -> None:
    """It replaces the last output, and takes a tenth of the budget at most."""
    if output:
        text = cut_to_tokens(output, chat.limits.unscaled(chat.limits.budget // 10))
        preamble = "[Context from the operator:]\n"
        entry = chat.append(Entry(Kind.HOOK, text, preamble=preamble, **chat.provenance("hook")))
        chat.view = chat.view.with_hook(entry)
        chat.pending.events.append(HookContextAdded(entry.id))


async def forget(chat: Chat) -> None:
    if await asyncio.to_thread(chat.workspace.root.exists):
        await asyncio.to_thread(shutil.rmtree, chat.workspace.root)
    chat.erase()


async def _switch(chat: Chat, record: ViewRecord) -> None:
    chat.show(await insist(lambda: chat.services.store.load(chat.id, record), chat.services.clock))


def _mark(chat: Chat, command: Inbound, event: RewindTriggered) -> None:
    chat.note(Kind.REWIND, command)
    chat.update(stopped=False, unmeasured=False)
    chat.pending.events.append(event)
