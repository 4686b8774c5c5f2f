"""/allow, /ban, /unban and /claim."""

from bot.auth import client
from bot.auth.decisions import AccessDecisions
from bot.auth.ids import AccessRefused
from bot.commands.base import CommandCall
from bot.texts import bans as texts
from bot.texts.access import not_an_admin
from runtime.address import CONSOLE
from runtime.errors import StartError

ACTIONS = {
    "allow": AccessDecisions.allow,
    "ban": AccessDecisions.ban,
    "unban": AccessDecisions.unban,
}


async def allow(call: CommandCall) -> str:
    return await _decide("allow", call)


async def ban(call: CommandCall) -> str:
    return await _decide("ban", call)


async def unban(call: CommandCall) -> str:
    message = call.message
    # The list must not be shown to a group.
    if call.by_admin and not (call.words or message.quoted_from or message.in_group):
        await call.app.people.roster.load()  # a console's copy is as old as its start
        return texts.ban_list(call.app.people.roster.bans)
    return await _decide("unban", call)


async def claim(call: CommandCall) -> str:
    """Only the console's and the gateway's come here; `MessageReceiver` answers the platforms'."""
    return texts.ALREADY_ADMIN


async def _decide(action: str, call: CommandCall) -> str:
    message = call.message
    if not call.by_admin:
        return not_an_admin(message.sender)
    words = call.words or message.quoted_from
    try:
        if message.address.platform == CONSOLE:  # it may run beside the daemon, which has to act
            try:
                answer = await client.call(call.app.settings, f"access/{action}", person=words)
                return str(answer["message"])
            except client.NotRunning:
                pass
        return (await ACTIONS[action](call.app.access, words, message.sender)).message
    except (AccessRefused, StartError) as refusal:
        return str(refusal)
