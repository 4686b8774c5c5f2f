"""/memory."""

from bot import texts
from bot.commands.base import CommandCall, editing
from runtime.chats.chat import Chat


@editing
async def memory(call: CommandCall, chat: Chat) -> str:
    notes = chat.view.record.notes
    if not (words := call.words.lower().replace(",", " ").split()) or not notes:
        return texts.notes(notes)
    numbered = {str(number): note for number, note in enumerate(notes, 1)}
    chosen = [*numbered] if words[1:] == ["all"] else words[1:]
    if words[0] != "delete" or not chosen or not numbered.keys() >= set(chosen):
        return texts.MEMORY_USAGE
    if not call.may_act_for_all:
        return texts.admins_only("memory delete", call.message.sender)
    deleted = [numbered.pop(number) for number in dict.fromkeys(chosen)]
    chat.set_notes(numbered.values())
    return texts.notes_deleted(deleted)
