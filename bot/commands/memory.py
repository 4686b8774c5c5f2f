"""/memory."""

from bot import texts
from bot.commands.base import CommandCall, editing
from bot.texts import pins_and_notes
from runtime.chats.chat import Chat
from runtime.context.notes import NOTE_CHARS, Note, NotesFull, one_line


@editing
async def memory(call: CommandCall, chat: Chat) -> str:
    if not call.words or not chat.notes:
        return texts.notes(chat.notes)
    action, _, words = one_line(call.words).partition(" ")
    numbered = {str(number): note for number, note in enumerate(chat.notes, 1)}
    match action.lower():
        case "delete":
            return _delete(call, chat, numbered, words)
        case "edit":
            return _edit(call, chat, numbered, words)
        case _:
            return texts.MEMORY_USAGE


def _delete(call: CommandCall, chat: Chat, numbered: dict[str, Note], words: str) -> str:
    chosen = [*numbered] if words.lower() == "all" else words.replace(",", " ").split()
    if not chosen or not numbered.keys() >= set(chosen):
        return texts.MEMORY_USAGE
    if not call.may_act_for_all:
        return texts.admins_only("memory delete", call.message.sender)
    deleted = [numbered.pop(number).text for number in dict.fromkeys(chosen)]
    chat.set_notes(numbered.values())
    return texts.notes_deleted(deleted)


def _edit(call: CommandCall, chat: Chat, numbered: dict[str, Note], words: str) -> str:
    number, _, text = words.partition(" ")
    if not (old := numbered.get(number.rstrip(".:"))) or not text:
        return texts.MEMORY_USAGE
    if not call.may_act_for_all:
        return texts.admins_only("memory edit", call.message.sender)
    if len(text) > NOTE_CHARS:
        return pins_and_notes.note_too_long(len(text), NOTE_CHARS)
    try:
        return pins_and_notes.note_edited(chat.edit_note(old, text, call.message), text)
    except NotesFull:
        return pins_and_notes.NOTES_FULL
