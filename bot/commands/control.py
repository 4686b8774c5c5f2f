"""Commands that start, stop or set something."""

from bot import texts
from bot.commands.base import CommandCall, editing
from runtime.agents.spend import CapReached
from runtime.chats.chat import Chat
from runtime.store.ledger import Payer, Purpose


async def stop(call: CommandCall) -> str:
    session, asked = call.session, call.session.answering
    if call.may_act_for_all:
        stopped = [session.stop(), await session.interrupt_compaction("stopped")]
        return texts.STOPPED if any(stopped) else texts.NOTHING_TO_STOP
    if asked and asked.sender == call.message.sender:
        session.stop()
        return texts.STOPPED
    return texts.NOT_YOURS_TO_STOP if asked or session.compacting else texts.NOTHING_TO_STOP


async def _capped(call: CommandCall) -> str | None:
    """The refusal if a cap is reached. Asked before a turn is taken back or a summary begun."""
    try:
        await call.meter.check(Payer(call.message.session_id, Purpose.TURN, call.message.sender))
    except CapReached as error:
        return texts.failure(error)
    return None


async def retry(call: CommandCall) -> str | None:
    session, message = call.session, call.message
    if not call.may_act_for_all:
        turn = await (await session.chat()).last_turn()
        if not turn or turn[0].source != message.sender:
            return texts.admins_only("retry", message.sender)
    if refusal := await _capped(call):
        return refusal
    with call.turn() as draft:
        retried = await session.retry(message, draft, may_wait=call.may_wait)
    return None if retried else texts.NOTHING_TO_RETRY


@editing
async def compact(call: CommandCall, chat: Chat) -> str:
    asked_by = call.message.sender
    return await _capped(call) or texts.COMPACTING[call.session.compact(chat, asked_by, call.words)]


@editing
async def notices(call: CommandCall, chat: Chat) -> str:
    wanted = {"on": True, "off": False}.get(call.words.lower())
    if wanted is None:
        return texts.NOTICES_USAGE
    chat.want_notices(wanted)
    return texts.NOTICES_ON if wanted else texts.NOTICES_OFF
