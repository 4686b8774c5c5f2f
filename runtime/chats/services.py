"""What the program hands to every session."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Protocol

from runtime.agents.agent import Agent
from runtime.agents.hooks import Hook
from runtime.chats.event_stream import EventStream
from runtime.events import Event
from runtime.messages import Inbound
from runtime.providers.base import Completion
from runtime.store.base import Store, retry_until_stored
from runtime.store.runs import RunMarker
from runtime.store.state import NoticeState
from runtime.system.clock import Clock
from runtime.tools.base import Caller, Host
from runtime.tools.workspace import Workspace


class Narrator(Protocol):
    """Finds the words for a chat; the runtime has none of its own for people."""

    def reply(self, outcome: Completion | Exception) -> str: ...

    def notices(
        self, events: Sequence[Event], state: NoticeState, now: float, *, hold: bool
    ) -> tuple[list[str], NoticeState]:
        """The lines to post for these events, and what to remember for the next time.

        With `hold`, what is added up stays untold for now.
        """


@dataclass(frozen=True, slots=True)
class ChatSetup:
    """What may differ from chat to chat."""

    agent: Agent
    narrator: Narrator
    zone: tzinfo


@dataclass(frozen=True, slots=True)
class Services:
    store: Store
    events: EventStream
    clock: Clock
    turn_slots: asyncio.Semaphore
    workspaces: Path
    hooks: Sequence[Hook] = ()
    workspace_quota: int = 0
    host: Host | None = None
    # For a chat, a person, and whether the chat is a group.
    caller: Callable[[str, str, bool], Caller] | None = None
    # A chat's setup as it is now, given the provider that /model chose.
    refresh: Callable[[str, str], Awaitable[ChatSetup]] | None = None
    run: RunMarker | None = None

    def workspace(self, session_id: str) -> Workspace:
        return Workspace.of(session_id, self.workspaces, self.workspace_quota)

    async def note_attempt(self, message: Inbound) -> None:
        """Should the process die before the message is done, the next start finds the crash."""
        attempt = replace(message, attempted_in=self.run.id if self.run else "")
        await retry_until_stored(
            lambda: self.store.count_crashes(attempt, message.crashes + 1), self.clock
        )
