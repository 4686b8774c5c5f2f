"""/voice."""

from bot import texts
from bot.commands.base import CommandCall
from bot.speech.replies import Voice
from bot.texts import speech as speech_texts

_CHOICES = {"on": Voice.ON, "off": Voice.OFF}


async def voice(call: CommandCall) -> str:
    speech, chat = call.app.speech, call.session.id
    if not speech:
        return speech_texts.not_set_up()
    if call.words:
        if not (wanted := _CHOICES.get(call.words.strip(" .!").lower())):
            return speech_texts.usage()
        if not call.may_act_for_all:
            return texts.admins_only("voice", call.message.sender)
        await speech.set(chat, wanted)
    if speech.is_on(chat):
        return speech_texts.turned_on(speech.most_chars)
    return speech_texts.turned_off()
