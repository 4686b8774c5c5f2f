"""/usage."""

from bot import texts
from bot.commands.base import CommandCall
from runtime.agents.spend import CapScope
from runtime.store.ledger import Payer, Purpose


async def usage(call: CommandCall) -> str:
    """What all chats spend together is for admins."""
    payer = Payer(call.message.session_id, Purpose.TURN, call.message.sender)
    gauges = await call.meter.gauges(payer)
    return texts.usage(
        [gauge for gauge in gauges if call.by_admin or gauge.scope is not CapScope.ALL]
    )
