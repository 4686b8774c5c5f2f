"""Commands that move the view through the transcript."""

from bot import texts
from bot.commands.base import CommandCall, editing
from runtime.chats.chat import Chat
from runtime.context.rewind import choose
from runtime.context.summary import summary_text

NAME_CHARS = 64


def _name(call: CommandCall) -> str:
    return " ".join(call.words.split())[:NAME_CHARS].strip()


@editing
async def new(call: CommandCall, chat: Chat) -> str:
    chat.reset(call.message)
    return f"{texts.NEW} {texts.PINS_STAY}" if chat.view.record.pins else texts.NEW


@editing
async def undo(call: CommandCall, chat: Chat) -> str:
    if asked := await chat.undo(call.message):
        return texts.undone(asked.text)
    return texts.NOTHING_TO_UNDO


@editing
async def checkpoint(call: CommandCall, chat: Chat) -> str:
    member = call.message.sender if call.message.in_group else ""
    return texts.checkpoint_made(chat.checkpoint("command", _name(call), named_by=member).name)


@editing
async def rewind(call: CommandCall, chat: Chat) -> str:
    checkpoints = await chat.checkpoints()
    if not (chosen := choose(checkpoints, _name(call))):
        return texts.no_such_checkpoint(checkpoints, chat.setup.zone)
    back = await chat.rewind_to(call.message, chosen)
    return texts.rewound(chosen, back, chat.setup.zone)


@editing
async def summary(call: CommandCall, chat: Chat) -> str:
    if not chat.view.summary:
        return texts.NO_SUMMARY
    if call.words.lower() != "undo":
        return texts.summary(summary_text(chat.view.summary))
    if not call.may_act_for_all:
        return texts.admins_only("summary undo", call.message.sender)
    undone = await chat.undo_summary(call.message)
    return texts.SUMMARY_UNDONE if undone else texts.SUMMARY_TOO_OLD
