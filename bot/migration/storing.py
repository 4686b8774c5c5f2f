"""Putting the other bot's chats, notes and members' jobs into the store, each only once.

A mark records each thing that has come over, so what a person then deletes or forgets does not
return with the next run. A mark's name is a hash, and holds nobody's words or id.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from textwrap import wrap

from bot.config.settings import Settings
from bot.migration.history import talk, whole_session
from bot.migration.old_bot import OldBot, OldChat
from bot.migration.report import Outcome, Report
from bot.texts.forms import counted
from bot.texts.jobs import schedule
from runtime.context import notes
from runtime.context.limits import Limits
from runtime.context.notes import Note
from runtime.context.view import ViewRecord
from runtime.exchange.appending import append_entries
from runtime.messages import Entry
from runtime.store.base import Change, Store

_MARK = "migrated:"
_NOTES_SHARE = 0.75  # of a chat's room for notes; the rest is for those that it saves from now on


@dataclass(slots=True)
class StoreMove:
    """One run's work on the store. A dry run has none if there is no database yet."""

    old: OldBot
    settings: Settings
    report: Report
    now: float
    store: Store | None
    writes: Store | None  # None in a dry run

    async def run(self) -> None:
        marks = await self.store.marks(_MARK) if self.store else {}
        started = set[str]()
        # Of two conversations for one chat, the later one goes on.
        for (session_id, name), chat in sorted(self.old.chats.items(), key=_latest_first):
            mark = self._mark("chat", session_id, name)
            is_new = not (mark in marks or session_id in started or await self._in_use(session_id))
            await self._chat(session_id, chat, mark, float(marks.get(mark, -1)), is_new)
            started.add(session_id)
        for session_id in dict.fromkeys(self.old.choices.notes_to):
            await self._notes(session_id, marks)
        if (self.old.notes or self.old.shared) and not self.old.choices.notes_to:
            size = counted(len(self.old.notes), "note"), counted(len(self.old.shared), "passage")
            self.old.leave(
                f"the shared memory ({', '.join(size)})",
                f"{self.old.name} shared it among its chats; --notes-to CHAT says who gets it",
            )
        await self._jobs(marks)

    def _mark(self, *parts: str) -> str:
        named = "\n".join([self.old.name, *parts]).encode(errors="replace")
        return _MARK + sha256(named).hexdigest()[:24]

    def _limits(self, session_id: str) -> Limits:
        """As far as known without a model. The first turn applies the exact ones."""
        agent = self.settings.agents[self.settings.agent_of(session_id)]
        profile = self.settings.runtime_profiles[agent.runtime_profile]
        window = self.settings.providers[agent.provider].context_window or agent.context_tokens
        return Limits(profile, profile.budget(window), window, floor=0)

    def _masked(self, entries: Iterable[Entry]) -> list[Entry]:
        masked = self.old.masked
        return [
            replace(
                entry,
                text=masked(entry.text),
                tool_calls=tuple(
                    replace(c, arguments=masked(c.arguments)) for c in entry.tool_calls
                ),
            )
            for entry in entries
        ]

    async def _chat(
        self, session_id: str, whole: OldChat, mark: str, through: float, is_new: bool
    ) -> None:
        """`through` is the time of the newest message that an earlier run has brought."""
        current, past = (
            self._masked(entry for entry in entries if entry.at > through)
            for entries in (whole.current, whole.past)
        )
        if not (said := sorted(talk([*past, *current]), key=lambda entry: entry.at)):
            self.report.add(Outcome.SAME, f"the chat {session_id}")
            return
        where = "" if is_new else ", to be searched and recalled"
        count = counted(len(said), "message")
        self.report.add(Outcome.NEW, f"the chat {session_id}: {count}{where}")
        if not (store := self.writes):
            return
        if is_new:
            limits, zone = self._limits(session_id), self.settings.zone_of(session_id)
            session = whole_session(replace(whole, current=current), limits, zone)
            if session.entries:
                await store.archive.restore(session_id, session)
                said = sorted(talk(past), key=lambda entry: entry.at)
        await self._append(store, session_id, said)
        await store.set_marks({mark: repr(max(entry.at for entry in (*current, *past)))})

    async def _append(self, store: Store, session_id: str, entries: Sequence[Entry]) -> None:
        if entries:
            await append_entries(store.archive, session_id, entries, self.now)

    async def _in_use(self, session_id: str) -> bool:
        if not self.store:
            return False
        record, last_id = await self.store.outline(session_id)
        waiting = (message.session_id for message in await self.store.unfinished())
        return bool(last_id or record.notes or record.pins) or session_id in waiting

    async def _notes(self, session_id: str, marks: dict[str, str]) -> None:
        record = (await self.store.outline(session_id))[0] if self.store else ViewRecord()
        room = notes.room(self._limits(session_id)) * _NOTES_SHARE
        day = f"{datetime.fromtimestamp(self.now, self.settings.zone_of(session_id)):%Y-%m-%d}"
        kept, done, too_many = [*record.own_notes], {}, 0
        for text in (t for n in self.old.notes for t in wrap(self.old.masked(n), notes.NOTE_CHARS)):
            note = Note(text, self.now, day, in_group=":-" in session_id, read=self.old.name)
            mark = self._mark("note", session_id, text)
            if mark in marks or notes.has((known.text for known in kept), text):
                continue
            if notes.size([*kept, note]) > room:
                too_many += 1
            else:
                kept.append(note)
                done[mark] = "1"
        named = {self._mark("passage", session_id, e.speaker, e.text): e for e in self.old.shared}
        passages = {mark: entry for mark, entry in named.items() if mark not in marks}
        if too_many:
            why = "its notes are full; they can still be searched and recalled there"
            self.old.leave(f"{counted(too_many, 'note')} for {session_id}", why)
        if not (done or passages):
            self.report.add(Outcome.SAME, f"the shared memory in {session_id}")
            return
        counts = f"{counted(len(done), 'note')}, and {counted(len(passages), 'passage')}"
        what = f"the shared memory in {session_id}: {counts} to be searched and recalled"
        self.report.add(Outcome.NEW, what)
        if store := self.writes:
            await self._append(store, session_id, self._masked(passages.values()))
            noted = record.with_notes(kept).showing_notes()
            done |= dict.fromkeys(passages, "1")
            await store.commit(Change(session_id, record=noted, marks=done))

    async def _jobs(self, marks: dict[str, str]) -> None:
        for old_id, job in self.old.jobs.items():
            mark, paused = self._mark("job", old_id), ", paused" if job.paused else ""
            what = f"a schedule in {job.session_id}: {schedule(job.when)}{paused}"
            self.report.add(Outcome.SAME if mark in marks else Outcome.NEW, what)
            if self.writes and mark not in marks:
                await self.writes.jobs.add(job, most=0)  # which takes no job twice
                await self.writes.set_marks({mark: "1"})


def _latest_first(item: tuple[tuple[str, str], OldChat]) -> tuple[str, float]:
    (session_id, _), chat = item
    return session_id, -max((entry.at for entry in chat.current), default=0)
