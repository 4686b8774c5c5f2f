"""What a chat command is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from runtime.messages import Inbound, Outbound
from runtime.services import Services
from runtime.session import Session
from runtime.store.base import Change, insist


@dataclass(frozen=True, slots=True)
class Call:
    message: Inbound
    words: str  # what follows the command's name
    by_admin: bool
    session: Session
    services: Services

    @property
    def may_act_for_all(self) -> bool:
        return self.by_admin or not self.message.in_group

    async def reply(self, text: str) -> None:
        """Answer and finish the command. One that changes the chat replies in that commit."""
        session_id = self.message.session_id
        change = Change(session_id, outbound=[Outbound(session_id, text)], done=self.message)
        await insist(lambda: self.services.store.commit(change), self.services.clock)


@dataclass(frozen=True, slots=True)
class Command:
    run: Callable[[Call], Awaitable[None]]
    at_once: bool = False  # runs ahead of the chat's queue, so it must not change the view
    shared: bool = False  # changes what everyone in a group shares, so there it is for admins
