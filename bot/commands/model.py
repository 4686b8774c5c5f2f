"""/model."""

from bot import texts
from bot.commands.base import CommandCall, editing
from bot.commands.questions import TAG_BYTES, Question
from bot.texts.questions import ANSWERED
from runtime.chats.chat import Chat
from runtime.messages import Button, Outbound

MOST_BUTTONS = 5
_BUTTON_BYTES = 64 - TAG_BYTES


@editing
async def model(call: CommandCall, chat: Chat) -> str | Outbound:
    settings, asked = call.app.settings, Question(call, "model")
    offered = settings.choices_of(chat.id)
    if not call.words:
        current = chat.setup.agent.model.name
        others = (Button(name, f"/model {name}") for name in offered if name != current)
        buttons = [button for button in others if len(button.command.encode()) <= _BUTTON_BYTES]
        keys = settings.providers
        text = texts.models(
            {name: keys[name].model or keys[name].kind for name in offered}, current
        )
        return Outbound(chat.id, text, buttons=await asked.ask(buttons[:MOST_BUTTONS]))
    if not call.may_act_for_all:
        return texts.admins_only("model", call.message.sender)
    if not (name := next((n for n in offered if n.lower() == asked.words.lower()), None)):
        return texts.no_such_model(offered)
    if not await asked.answer():
        return ANSWERED
    before = chat.state.provider
    await chat.choose_provider("" if name == offered[0] else name)
    if chat.setup.agent.model.name != name:
        await chat.choose_provider(before)
        return texts.model_failed(name)
    return texts.model_chosen(name, chat.setup.agent.model.info.model)
