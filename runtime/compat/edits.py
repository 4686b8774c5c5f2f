"""The released functions that are now methods of `Chat`."""

from runtime.chats.chat import Chat
from runtime.context.view import Checkpoint
from runtime.messages import Entry, Inbound


def reset(chat: Chat, command: Inbound) -> None:
    chat.reset(command)


async def undo(chat: Chat, command: Inbound) -> Entry | None:
    return await chat.undo(command)


async def rewind_to(chat: Chat, command: Inbound, checkpoint: Checkpoint) -> Checkpoint:
    return await chat.rewind_to(command, checkpoint)


async def undo_summary(chat: Chat, command: Inbound) -> bool:
    return await chat.undo_summary(command)


async def checkpoints(chat: Chat) -> list[Checkpoint]:
    return await chat.checkpoints()


def pin_room(chat: Chat) -> int:
    return chat.pin_room


def set_pins(chat: Chat, pins: tuple[str, ...]) -> bool:
    return chat.set_pins(pins)


def remember(chat: Chat, note: str, replaces: str) -> str:
    return chat.remember(note, replaces)


def set_hook_context(chat: Chat, output: str) -> None:
    chat.set_hook_context(output)


async def expire(chat: Chat, cutoff: float) -> str:
    await chat.expire(cutoff)
    return ""


async def leave_out(chat: Chat, message: Inbound) -> str:
    chat.leave_out_unfinished(message)
    return ""


async def forget(chat: Chat) -> None:
    await chat.forget()
