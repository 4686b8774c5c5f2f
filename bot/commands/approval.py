"""/approve and /deny, for a stranger's pairing code and for a command that wants to run."""

from bot.commands.base import Call
from bot.texts import access


async def approve(call: Call) -> str:
    if not call.by_admin:
        return access.not_an_admin(call.message.sender)
    if not call.words and call.message.in_group:  # who is asking is not the group's business
        return access.CODE_USAGE
    if not call.words:
        return access.waiting([p for p in await call.parts.door.all() if not p.approved_at])
    if call.parts.host.decide(call.words, allow=True):
        return access.ALLOWED
    paired = await call.parts.door.approve(call.words)
    return access.paired(paired) if paired else access.NO_SUCH_CODE


async def deny(call: Call) -> str:
    if not call.by_admin:
        return access.not_an_admin(call.message.sender)
    if not call.words:
        return access.CODE_USAGE
    if call.parts.host.decide(call.words, allow=False) or await call.parts.door.revoke(call.words):
        return access.REFUSED
    return access.NO_SUCH_CODE
