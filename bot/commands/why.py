"""/why."""

from bot.commands.base import CommandCall, editing
from bot.knowledge import tool as knowledge
from bot.texts import why as texts
from runtime.chats.chat import Chat
from runtime.chats.grounds import last_grounds


@editing  # which first takes up what has happened to the notes in linked chats
async def why(call: CommandCall, chat: Chat) -> str:
    if not (grounds := await last_grounds(chat)):
        return texts.NO_ANSWER
    results = (result.text for used, result in grounds.calls if used.name == knowledge.NAME)
    documents = knowledge.sources_in("\n".join(results))
    return texts.why(grounds, documents, chat.setup.zone)
