"""The methods that allow and ban people."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from bot.auth.ids import AccessRefused
from bot.commands.access import ACTIONS
from bot.gateway.rpc import RpcError

if TYPE_CHECKING:
    from bot.app.app import App

BY_GATEWAY = "api:gateway"


async def listing(backend: "App") -> object:
    people, roster = backend.people, backend.people.roster
    paired = [each for each in await backend.pairing.all() if each.approved_at]
    names = {each.person: each.name for each in paired}
    names |= {each.person: each.name for each in roster.claimed.values()}
    return {
        "admins": [
            {
                "person": person,
                "name": names.get(person, ""),
                "source": "config" if person in people.configured_admins else "claim",
            }
            for person in sorted(backend.settings.admins)
        ],
        "allowed": [
            {"person": each.person, "name": each.name, "at": each.approved_at}
            for each in paired
            if not roster.is_banned(each.person)
        ],
        "banned": [ban for ban in roster.bans.values() if roster.is_banned(ban.person)],
        "claimable": people.claims.is_open,
    }


async def _decide(action: str, backend: "App", person: str) -> object:
    try:
        return await ACTIONS[action](backend.access, person, BY_GATEWAY)
    except AccessRefused as refusal:
        raise RpcError(400, str(refusal)) from None


METHODS: dict[str, Callable[..., Awaitable[object]]] = {
    "access/list": listing,
    **{f"access/{action}": partial(_decide, action) for action in ACTIONS},
}
