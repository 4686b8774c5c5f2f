"""/language."""

from bot import texts
from bot.commands.base import CommandCall, editing
from bot.commands.questions import Question
from bot.texts import language_choice
from bot.texts.language import speaking
from bot.texts.language_names import language_named
from bot.texts.questions import ANSWERED
from runtime.chats.chat import Chat
from runtime.messages import Outbound

_AUTOMATIC = ("auto", "automatic", "default", "reset", "off")


@editing
async def language(call: CommandCall, chat: Chat) -> str | Outbound:
    languages, asked = call.app.people.languages, Question(call, "language")
    if not call.words:
        buttons = language_choice.buttons(chat.state.language) if call.may_act_for_all else ()
        buttons = await asked.ask(buttons)
        return Outbound(chat.id, language_choice.current(languages.of(chat.id)), buttons=buttons)
    if not call.may_act_for_all:
        return texts.admins_only("language", call.message.sender)
    automatic = asked.words.strip(" .!\"'“”").lower() in _AUTOMATIC
    if (wanted := "" if automatic else language_named(asked.words)) is None:
        return language_choice.unknown(asked.words, languages.of(chat.id))
    if not await asked.answer():
        return ANSWERED
    chat.choose_language(wanted)
    languages.follow(chat.id, wanted)
    with speaking(now := languages.of(chat.id)):
        return language_choice.chosen(now) if wanted else language_choice.automatic(now)
