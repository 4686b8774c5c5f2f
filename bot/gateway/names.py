"""The methods that turn ids into names, and a name into people."""

from typing import TYPE_CHECKING

from bot.gateway.rpc import RpcError

if TYPE_CHECKING:
    from bot.app.app import App

MOST_IDS = 1000
MOST_FOUND = 20


async def names_of(backend: "App", ids: str) -> object:
    """A Telegram person and their direct chat share an id, so each id is looked up as both."""
    if len(wanted := ids.split()) > MOST_IDS:
        raise RpcError(400, f"Ask for at most {MOST_IDS} ids at once.")
    archive = backend.services.store.archive
    return {
        "people": await archive.names_of_people(wanted),
        "chats": await archive.names_of_chats(wanted),
    }


async def find_people(backend: "App", search: str) -> object:
    found = await backend.services.store.archive.people_named(search, MOST_FOUND)
    return [{"person": person, "name": name} for person, name in found.items()]
