"""The chats in which people write to a channel.

Each person has a topic there, and so a session id like that of a forum's topic. A send must name
it by another parameter, and Telegram's ids do not show which kind a chat is.
"""

from runtime.store.base import Store

_MARK = "telegram:direct-messages:"


class DirectMessageChats:
    """Remembers which chats are of this kind, for sends after a restart too."""

    def __init__(self, store: Store | None = None) -> None:
        self._store = store
        self._chats: set[int] = set()
        self._loaded = False

    def __contains__(self, chat: int) -> bool:
        return chat in self._chats

    async def load(self) -> None:
        if self._store and not self._loaded:
            self._chats |= {
                int(mark.removeprefix(_MARK)) for mark in await self._store.marks(_MARK)
            }
            self._loaded = True

    async def learn(self, chat: int) -> None:
        if chat not in self._chats:
            if self._store:
                await self._store.set_marks({f"{_MARK}{chat}": "1"})
            self._chats.add(chat)
