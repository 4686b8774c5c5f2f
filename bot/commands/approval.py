"""/approve and /deny, for a stranger's pairing code and for a command that wants to run."""

from bot.auth import client
from bot.auth.access import lists_with
from bot.commands.base import CommandCall
from bot.texts import access, bans
from bot.texts import pairing as texts
from runtime.address import CONSOLE
from runtime.errors import StartError


async def approve(call: CommandCall) -> str:
    if not call.by_admin:
        return access.not_an_admin(call.message.sender)
    # The list of requests must not be shown to a group.
    if not call.words and call.message.in_group:
        return access.CODE_USAGE
    if not call.words:
        return access.waiting([p for p in await call.app.pairing.all() if not p.approved_at])
    if call.app.approvals.decide(call.words, allow=True):
        return access.ALLOWED
    pairing = call.app.pairing
    # A console runs beside the daemon, which sends only what it has put into the outbox itself.
    if call.message.address.platform == CONSOLE and (asked := await pairing.waiting(call.words)):
        try:
            await client.call(call.app.settings, "pairing/approve", code=asked.code)
        except client.NotRunning:
            if not await pairing.approve(asked.code):
                return access.NO_SUCH_CODE
            return f"{access.paired(asked)} {texts.TOLD_LATER}"
        except StartError as error:
            return texts.not_approved(str(error))
        return access.paired(asked)
    paired = await pairing.approve(call.words)
    return access.paired(paired) if paired else access.NO_SUCH_CODE


async def deny(call: CommandCall) -> str:
    if not call.by_admin:
        return access.not_an_admin(call.message.sender)
    if not call.words:
        return access.CODE_USAGE
    if call.app.approvals.decide(call.words, allow=False):
        return access.REFUSED
    if gone := await call.app.pairing.revoke(call.words):
        if not gone.approved_at:
            return access.REFUSED
        is_banned = call.app.people.roster.is_banned(gone.person)
        if lists_with(gone.person, call.app.settings) and not is_banned:
            return f"{texts.revoked(gone)} {bans.still_admitted(gone.person)}"
        return texts.revoked(gone)
    paired = await call.app.pairing.approved_under(call.words)
    return texts.already_approved(paired) if paired else access.NO_SUCH_CODE
