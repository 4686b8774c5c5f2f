"""Which channel and server each Discord chat lies beneath. Its session id does not say."""

import json
from collections.abc import Sequence

from bot.config.live import Config
from runtime.address import Address
from runtime.store.base import Store

_MARK = "parents:"
# `People` keeps these, with the places first. They tell of chats that have no `_MARK` yet.
MEMBERSHIP = "seen:membership:"


class ChatParents:
    """Learns each chat's parents from its messages, and has `Settings.chat` inherit from them.

    They are stored, since a job or a message that a restart cut off may come before any new one.
    """

    def __init__(self, config: Config, store: Store) -> None:
        self._config = config
        self._store = store
        self._parents: dict[str, tuple[str, ...]] = {}

    async def load(self) -> None:
        self._parents |= await stored_parents(self._store)
        self._config.inherit(self._parents)

    async def note(self, session_id: str, places: Sequence[str]) -> None:
        """A chat never moves, but a message in a thread that is not cached may lack its channel."""
        parents = _parents(session_id, places)
        if len(parents) > len(self._parents.get(session_id, ())):
            await self._store.set_marks({_MARK + session_id: json.dumps(places)})
            self._parents[session_id] = parents


async def stored_parents(store: Store) -> dict[str, tuple[str, ...]]:
    """The session ids above each chat, the nearest first."""
    members, chats = await store.marks(MEMBERSHIP), await store.marks(_MARK)
    seen = [(m.removeprefix(MEMBERSHIP).split()[0], json.loads(v)[0]) for m, v in members.items()]
    seen += [(mark.removeprefix(_MARK), json.loads(places)) for mark, places in chats.items()]
    seen.sort(key=lambda each: len(each[1]))  # so that the fullest of a chat's is kept
    return {session_id: _parents(session_id, places) for session_id, places in seen}


def _parents(session_id: str, places: Sequence[str]) -> tuple[str, ...]:
    platform = Address.parse(session_id).platform
    return tuple(str(Address(platform, p)) for p in places[1:]) if platform == "discord" else ()
