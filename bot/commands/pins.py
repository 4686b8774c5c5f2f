"""Text that no trim or summary removes."""

from bot import texts
from bot.commands.base import CommandCall, editing
from runtime.chats.chat import Chat


@editing
async def pin(call: CommandCall, chat: Chat) -> str:
    text = "\n".join(filter(None, [call.message.quoted.strip(), call.words]))
    pinned = chat.view.record.pins
    if not text:
        return texts.PIN_USAGE
    if text not in pinned and not chat.set_pins((*pinned, text), authors=_authors(call)):
        return texts.pins_full(chat.pin_room)
    return texts.pinned(chat.view.record.pins.index(text) + 1)


def _authors(call: CommandCall) -> list[str]:
    """An empty id stands for the bot, or for an author who is not known."""
    message = call.message
    people = [message.quoted_from] if message.quoted.strip() else []
    people += [message.sender] if call.words else []
    return people if message.in_group else []


async def pins(call: CommandCall) -> str:
    return texts.pins((await call.session.chat()).view.record.pins)


@editing
async def unpin(call: CommandCall, chat: Chat) -> str:
    numbered = {str(number): text for number, text in enumerate(chat.view.record.pins, 1)}
    if (removed := numbered.pop(call.words, None)) is None:
        return texts.UNPIN_USAGE
    chat.set_pins(tuple(numbered.values()))
    return texts.unpinned(removed)
