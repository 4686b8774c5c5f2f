"""One chat's state in memory, and committing it to the store."""

import logging
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from runtime.agents.prompt import introduced
from runtime.chats.services import ChatSetup, Services
from runtime.chats.writer import ChangeWriter
from runtime.context.history import MessageHistory
from runtime.context.limits import Limits
from runtime.context.notes import Note
from runtime.context.preamble import CONTEXT_ENTRIES, reply_block, stamp
from runtime.context.view import Checkpoint, Turn, View, ViewRecord, split_turns
from runtime.events import CheckpointCreated, Event, Occurrence
from runtime.messages import Entry, Inbound, Kind, Outbound
from runtime.store.base import Change, StoredSession, StoreError, retry_until_stored
from runtime.store.state import SessionState
from runtime.store.transcript import Transcript
from runtime.system.trace import current_trace
from runtime.tools.base import Caller
from runtime.tools.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Pending:
    """What the next commit stores beside the history's new messages, the record and the state."""

    entries: list[Entry] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    checkpoints: list[Checkpoint] = field(default_factory=list)
    measured: int | None = None
    expire_through: int = 0
    erase: bool = False
    outbound: list[Outbound] = field(default_factory=list)  # to other chats


def linked_sessions(session_id: str, setup: ChatSetup, services: Services) -> tuple[str, ...]:
    """The other sessions whose notes and history this one shares now."""
    linked = (chat.session_id for chat in services.links.others(session_id))
    return tuple(other for other in linked if other not in setup.revoked)


class ChatState:
    """The base of `Chat`: the readable state of a chat, the low-level writes, and the commit.

    Only `Chat` calls the low-level writes, such as `update` and `append`.
    """

    def __init__(
        self, session_id: str, setup: ChatSetup, services: Services, stored: StoredSession
    ) -> None:
        self.id = session_id
        self.services = services
        self.state = stored.state
        self._take_setup(setup)
        self._linked_notes: tuple[Note, ...] = ()
        self.pending = Pending()
        self._writer = ChangeWriter(services)
        self.history = MessageHistory(self.setup.agent.system_prompt)
        self.show(stored)
        self._saved_record = stored.view.record
        self.last_id = self._saved_id = stored.last_id

    @property
    def view(self) -> View:
        return replace(self._frame, entries=tuple(self.history.to_runtime_entries()))

    @view.setter
    def view(self, view: View) -> None:
        # The entries live in the history.
        self._frame: View = replace(view, entries=(), linked_notes=self._linked_notes)
        self.history.replace_messages(view.entries, self._frame.preface)

    @property
    def is_empty(self) -> bool:
        return self.last_id <= self._frame.record.expired_through

    @property
    def limits(self) -> Limits:
        return self.setup.agent.limits(self.state.scale)

    @property
    def view_tokens(self) -> int:
        return self.limits.size(self.view.messages)

    @property
    def workspace(self) -> Workspace:
        return self.services.workspace(self.id)

    @property
    def linked(self) -> tuple[str, ...]:
        return () if self.state.in_group else linked_sessions(self.id, self.setup, self.services)

    @property
    def transcript(self) -> Transcript:
        store, zone, embedder = self.services.store, self.setup.zone, self.services.embedder
        return Transcript(store, self.id, self.view, self.last_id, zone, self.linked, embedder)

    @property
    def pin_room(self) -> int:
        return self.limits.budget // 10

    async def checkpoints(self) -> list[Checkpoint]:
        read = partial(self.services.store.checkpoints, self.id)
        return await retry_until_stored(read, self.services.clock)

    async def last_turn(self) -> Turn:
        """The newest turn, even if it was left out of the view. Empty if there is none."""
        record, entries = self._frame.record, self.history.to_runtime_entries()
        last = max((entry.id for entry in entries), default=record.starts_after)
        if ids := {n for n in record.left_out if n > last and not record.is_rewound(n)}:
            read = partial(self.services.store.entries, self.id, last, max(ids))
            later = await retry_until_stored(read, self.services.clock)
            entries += (entry for entry in later if entry.id in ids)
        return split_turns(entries)[-1] if entries else ()

    def caller(self, person: str, in_group: bool) -> Caller:
        if self.services.caller:
            return self.services.caller(self.id, person, in_group)
        return Caller(self.id, person, zone=self.setup.zone, in_group=in_group)

    def heading(self, message: Inbound) -> str:
        """The message's preamble: what it replies to, who wrote it, and when in their time zone."""
        zone = self.caller(message.sender, message.in_group).zone
        return reply_block(message.quoted) + stamp(message.at, message.speaker, zone)

    def _take_setup(self, setup: ChatSetup) -> None:
        """Use the setup, with a system prompt that says where this chat takes place."""
        self.given_setup = self.setup = setup
        if identity := setup.identity:
            self.update(bot_name=identity.name or self.state.bot_name)
            identity = replace(identity, name=self.state.bot_name)
            agent = introduced(setup.agent, identity, in_group=self.state.in_group)
            self.setup = replace(setup, agent=agent)

    def show(self, stored: StoredSession) -> None:
        self.view = stored.view
        self.waiting = deque(stored.waiting, maxlen=CONTEXT_ENTRIES)

    async def load(self, record: ViewRecord) -> None:
        """Show the view that the record describes. All its entries must be stored."""
        services = self.services
        self.show(
            await retry_until_stored(lambda: services.store.load(self.id, record), services.clock)
        )

    async def reload(self) -> None:
        await self.load(self._frame.record)

    def update(self, **state: Any) -> None:
        self.state = replace(self.state, **state)

    def provenance(
        self, source: str, trace_id: str = "", at: float | None = None
    ) -> dict[str, Any]:
        """The id, time and origin for a new entry."""
        self.last_id += 1
        at = self.services.clock.now() if at is None else at
        return {"id": self.last_id, "at": at, "source": source, "trace_id": trace_id}

    def append(self, entry: Entry) -> Entry:
        """Add an entry that is not one of the history's messages to the transcript."""
        self.pending.entries.append(entry)
        return entry

    def note(self, kind: Kind, message: Inbound, preamble: str = "") -> Entry:
        """Append a person's message that starts no turn."""
        fields = self.provenance(message.sender, message.trace_id, message.at)
        fields["quoted_from"] = message.quoted_from
        entry = Entry(kind, message.text, speaker=message.speaker, preamble=preamble, **fields)
        return self.append(entry)

    def checkpoint(self, cause: str, name: str = "", *, named_by: str = "") -> Checkpoint:
        record = self._frame.record
        if name and named_by:
            record = replace(record, authors={name: [named_by], **record.authors})
        name = name or f"{'checkpoint' if cause == 'command' else f'before-{cause}'}-{self.last_id}"
        made = Checkpoint(name, self.services.clock.now(), self.last_id, record, cause)
        self.pending.checkpoints.append(made)
        self.pending.events.append(CheckpointCreated(name, cause))
        return made

    def erase(self) -> None:
        """Have the next commit delete all that is stored."""
        empty = View(ViewRecord(self._frame.record.epoch + 1))
        self._linked_notes = ()
        self.show(StoredSession(empty, SessionState(), 0, ()))
        self.state, self.pending = SessionState(), Pending(erase=True)
        self.last_id = self._saved_id = 0

    def hold_new_messages(self) -> None:
        """Move the history's unsaved messages to `pending`, so that a trim cannot lose them."""
        new = (entry for entry in self.history.to_runtime_entries() if entry.id > self._saved_id)
        self.pending.entries += new
        self._saved_id = self.last_id

    async def commit(
        self, reply: str | Outbound = "", done: Inbound | None = None, *, mid_turn: bool = False
    ) -> None:
        """Store the chat as it stands, with the reply and then the notices, in one commit.

        In mid-turn a trim is only added to the stored tally, so that its notice follows the reply.
        """
        self.hold_new_messages()
        pending, self.pending = self.pending, Pending()
        now, record = self.services.clock.now(), self._frame.record
        narrator = self.setup.narrator
        notices, told = narrator.notices(pending.events, self.state.notices, now, hold=mid_turn)
        self.update(notices=told)
        post = Outbound(self.id, reply) if isinstance(reply, str) else reply
        outbound = [*([post] if post.text else []), *self._silent(notices), *pending.outbound]
        links = self.services.links
        links.note_dropped(self.id, record)
        marks = links.take_unsaved()
        change = Change(self.id, outbound=outbound, done=done, erase=pending.erase, marks=marks)
        if not pending.erase:
            change = replace(
                change,
                entries=pending.entries,
                record=None if record == self._saved_record else record,
                state=self.state,
                events=self._occurrences(pending.events),
                checkpoints=pending.checkpoints,
                measured=pending.measured,
                expire_through=pending.expire_through,
            )
        self._saved_record = record
        await self._writer.write(change)

    async def report(self, event: Event) -> None:
        """Store and publish an event without committing the chat, which is safe during a turn."""
        now = self.services.clock.now()
        notices, _ = self.setup.narrator.notices([event], self.state.notices, now, hold=True)
        change = Change(self.id, events=self._occurrences([event]), outbound=self._silent(notices))
        try:
            await self.services.store.commit(change)
        except StoreError as error:  # waiting for the store would hold up /stop and a shutdown
            log.error("%s: the event %s was not stored: %s", self.id, event.type, error)
        self.services.events.publish(*change.events)

    def _silent(self, notices: list[str]) -> list[Outbound]:
        return [Outbound(self.id, notice, silent=True) for notice in notices]

    def _occurrences(self, events: list[Event]) -> list[Occurrence]:
        now, trace = self.services.clock.now(), current_trace.get()
        return [Occurrence(self.id, now, trace.trace_id if trace else "", e) for e in events]
