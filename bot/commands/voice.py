"""/voice."""

from bot import texts
from bot.commands.base import CommandCall, editing
from bot.texts import speech as speech_texts
from runtime.chats.chat import Chat

_CHOICES = {"on": True, "off": False}


@editing
async def voice(call: CommandCall, chat: Chat) -> str:
    if not (speech := call.app.speech):
        return speech_texts.not_set_up()
    if call.words:
        if (wanted := _CHOICES.get(call.words.strip(" .!").lower())) is None:
            return speech_texts.usage()
        if not call.may_act_for_all:
            return texts.admins_only("voice", call.message.sender)
        chat.want_voice(wanted)
    if chat.state.voice:
        return speech_texts.turned_on(speech.most_chars)
    return speech_texts.turned_off()
