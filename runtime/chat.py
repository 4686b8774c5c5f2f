"""One chat's state in memory, and the way from there to the store."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from runtime.context.history import MessageHistory
from runtime.context.limits import Limits
from runtime.context.preamble import CONTEXT_ENTRIES
from runtime.context.view import View
from runtime.events import Event, Occurrence
from runtime.messages import Entry, Inbound, Outbound
from runtime.services import ChatSetup, Services
from runtime.store.base import Change, StoredSession, insist


class Chat:
    def __init__(
        self, session_id: str, setup: ChatSetup, services: Services, stored: StoredSession
    ) -> None:
        self.id = session_id
        self.setup = setup
        self.services = services
        self.state = stored.state
        self.waiting = deque(stored.waiting, maxlen=CONTEXT_ENTRIES)
        self.history = MessageHistory(setup.agent.settings.system_prompt)
        self.view = stored.view
        self._saved_record = stored.view.record
        self._last_id = self._saved_id = stored.last_id

    @property
    def view(self) -> View:
        return View(self._record, self._summary, tuple(self.history.to_runtime_entries()))

    @view.setter
    def view(self, view: View) -> None:
        self._record, self._summary = view.record, view.summary
        self.history.replace_messages(view.entries, view.preface)

    @property
    def limits(self) -> Limits:
        return self.setup.agent.limits(self.state.scale)

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    async def save_entries(self) -> None:
        """Append the history's new messages to the transcript.

        A change to the view waits for `commit`, so that its notice follows the reply. After a
        crash in between, the resumed turn makes the change again.
        """
        await self._write(Change(self.id, self.take_unsaved()))

    async def commit(
        self,
        *,
        entries: Sequence[Entry] = (),
        events: Sequence[Event] = (),
        reply: str = "",
        done: Inbound | None = None,
        trace_id: str = "",
    ) -> None:
        """Store the chat as it stands, with the reply and then the notices, in one commit.

        `entries` are for the transcript but not among the history's messages.
        """
        now = self.services.clock.now()
        notices, told = self.setup.narrator.notices(events, self.state.notices, now)
        self.state = replace(self.state, notices=told)
        outbound = [Outbound(self.id, reply)] if reply else []
        outbound += [Outbound(self.id, notice, silent=True) for notice in notices]
        record = None if self._record == self._saved_record else self._record
        self._saved_record = self._record
        occurrences = [Occurrence(self.id, now, trace_id, event) for event in events]
        new = [*self.take_unsaved(), *entries]
        await self._write(
            Change(self.id, new, record, self.state, occurrences, outbound, done=done)
        )

    async def report(self, event: Event) -> None:
        """Record an event that changes nothing. This is safe during a turn."""
        occurrence = Occurrence(self.id, self.services.clock.now(), "", event)
        await self._write(Change(self.id, events=[occurrence]))

    def take_unsaved(self) -> list[Entry]:
        """The history's new messages, which the caller must now see stored."""
        new = [entry for entry in self.history.to_runtime_entries() if entry.id > self._saved_id]
        self._saved_id = self._last_id
        return new

    async def _write(self, change: Change) -> None:
        await insist(lambda: self.services.store.commit(change), self.services.clock)
        for occurrence in change.events:
            self.services.events.publish(occurrence)
