"""/usage."""

from bot import texts
from bot.commands.base import Call
from runtime.agents.spend import Scope
from runtime.store.ledger import Payer, Purpose


async def usage(call: Call) -> str:
    """What all chats spend together is for admins."""
    payer = Payer(call.message.session_id, Purpose.TURN, call.message.sender)
    gauges = await call.meter.gauges(payer)
    return texts.usage([gauge for gauge in gauges if call.by_admin or gauge.scope is not Scope.ALL])
