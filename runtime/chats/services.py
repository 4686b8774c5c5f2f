"""What the program hands to every session."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import Protocol

from runtime.agents.agent import Agent
from runtime.agents.hooks import Hook
from runtime.agents.one_shot import BeforeTools, OneShot
from runtime.agents.prompt import Identity
from runtime.chats.event_stream import EventStream
from runtime.chats.links import Links
from runtime.events import Event
from runtime.messages import Inbound
from runtime.providers.base import Completion
from runtime.search.vectors import Embedder
from runtime.store.base import Store, retry_until_stored
from runtime.store.ledger import Payer, Purpose
from runtime.store.outbox import Outbox
from runtime.store.runs import RunMarker
from runtime.store.state import NoticeState
from runtime.system.clock import Clock
from runtime.tools.base import Caller, Host, ToolContext
from runtime.tools.workspace import Workspace


class Narrator(Protocol):
    """Words a chat's replies and notices. The runtime has no texts for people; `bot` has them."""

    def reply(self, outcome: Completion | Exception) -> str: ...

    def notices(
        self, events: Sequence[Event], state: NoticeState, now: float, *, hold: bool
    ) -> tuple[list[str], NoticeState]:
        """The lines to post for these events, and the state to pass in next time.

        With `hold`, trims and failed compactions are only counted, and reported by a later call.
        """


@dataclass(frozen=True, slots=True)
class ChatSetup:
    """What may differ from chat to chat."""

    agent: Agent
    narrator: Narrator
    zone: tzinfo
    identity: Identity | None = None  # for the built-in system prompt; an admin's own gets none
    revoked: frozenset[str] = frozenset()  # linked sessions whose person is no longer allowed


@dataclass(frozen=True, slots=True)
class Services:
    """The parts that all sessions share. `open_app` builds the one instance."""

    store: Store
    events: EventStream
    clock: Clock
    turn_slots: asyncio.Semaphore
    workspaces: Path
    hooks: Sequence[Hook] = ()
    workspace_quota: int = 0
    host: Host | None = None
    # Makes a `Caller` from a session id, a person, and whether the chat is a group.
    caller: Callable[[str, str, bool], Caller] | None = None
    # A chat's setup as it is now, given the provider that /model chose.
    refresh: Callable[[str, str], Awaitable[ChatSetup]] | None = None
    run: RunMarker | None = None
    embedder: Embedder | None = None
    links: Links = field(default_factory=Links)

    @property
    def outbox(self) -> Outbox:
        return Outbox(self.store, self.clock)

    def one_shot(
        self,
        agent: Agent,
        caller: Caller,
        *,
        name: str = "",
        payer: Payer | None = None,
        zone: tzinfo | None = None,
        before_tools: BeforeTools = None,
    ) -> OneShot:
        """A run with no chat history, in the workspace of its payer's session.

        A job passes its `name`, and can send files to the caller's chat. A single question has no
        chat, and takes its name from the caller's session id.
        """
        payer = payer or Payer(caller.session_id, Purpose.JOB)
        host, zone = self.host if name else None, zone or caller.zone
        context = ToolContext(self.workspace(payer.session_id), caller=caller, host=host)
        name = name or caller.session_id
        return OneShot(name, agent, context, zone, self.clock, payer, before_tools)

    def workspace(self, session_id: str) -> Workspace:
        return Workspace.of(session_id, self.workspaces, self.workspace_quota)

    async def note_attempt(self, message: Inbound) -> None:
        """Count a crash against the message in advance, in case the process dies handling it."""
        attempt = replace(message, attempted_in=self.run.id if self.run else "")
        await retry_until_stored(
            lambda: self.store.count_crashes(attempt, message.crashes + 1), self.clock
        )
