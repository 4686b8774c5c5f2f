"""Commands that act on the conversation."""

from bot import texts
from bot.commands.base import Call


async def stop(call: Call) -> None:
    session, asked = call.session, call.session.answering
    if call.may_act_for_all or (asked and asked.sender == call.message.sender):
        await call.reply(texts.STOPPED if await session.stop() else texts.NOTHING_TO_STOP)
    else:
        busy = asked or session.compacting
        await call.reply(texts.NOT_YOURS_TO_STOP if busy else texts.NOTHING_TO_STOP)


async def compact(call: Call) -> None:
    await call.session.compact(call.message, call.words, texts.COMPACTING.__getitem__)


async def new(call: Call) -> None:
    await call.session.reset(call.message, texts.NEW)
