"""The direct-message chats of Telegram's broadcast channels.

Each person has a topic in such a chat, and so a session id like that of a forum's topic. A send
must name the topic by a different parameter, and a chat's id does not show which kind it is.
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
