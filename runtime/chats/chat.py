"""`Chat`: every change that can happen to one chat, by name."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from runtime.address import JOB
from runtime.agents.model import Model
from runtime.agents.recovery import Recovery
from runtime.chats.notes import ChatNotes
from runtime.chats.services import ChatSetup, Services
from runtime.context import notes, noting, rewind
from runtime.context.authorship import short_name
from runtime.context.compaction import Plan, lag_of, result
from runtime.context.cuts import Cut
from runtime.context.expiry import expired
from runtime.context.fit import fit
from runtime.context.history import MessageHistory
from runtime.context.limits import Limits
from runtime.context.preamble import AFTER_STOP, QUOTED_CHARS, UNOPENED, context_block
from runtime.context.shorten import cut_to_chars, cut_to_tokens
from runtime.context.step import Step
from runtime.context.summary import summary_entry
from runtime.context.view import Checkpoint, Span, Turn, View, end_of, pins_entry, split_turns
from runtime.events import (
    CompactBoundary,
    CompactFailed,
    CompactSkipped,
    Expired,
    HookContextAdded,
    PinsChanged,
    RewindTriggered,
    SessionReset,
    TurnFinished,
    TurnOutcome,
)
from runtime.messages import Entry, Inbound, Kind, Outbound
from runtime.providers.base import Usage
from runtime.search.recall import Recalled
from runtime.store.archive import MemberErasure
from runtime.store.base import StoredSession, retry_until_stored
from runtime.store.state import LastAnswer


@dataclass(frozen=True, slots=True)
class SavePoint:
    """A view to go back to, and how many events were waiting for the next commit then."""

    view: View
    events: int


class Chat(ChatNotes):
    """The one owner of a chat's state. Turns, commands and the compactor call these methods.

    Each method changes only memory, and the caller then commits. A running turn also appends the
    model's messages and the tools' results to `history`.
    """

    def __init__(
        self, session_id: str, setup: ChatSetup, services: Services, stored: StoredSession
    ) -> None:
        super().__init__(session_id, setup, services, stored)
        self.recoveries: dict[Model, Recovery] = {}  # of the turn under way, even if postponed
        self.pins_were_refused = False

    # Turns

    def start(self, hook_output: str) -> None:
        """Call it before the first turn, and before the first turn after /new."""
        self.set_hook_context(hook_output)
        self.update(started=True)

    def overhear(self, message: Inbound) -> None:
        """Keep a message that starts no turn, for the next turn to quote."""
        self._learn_from(message)
        self.waiting.append(self.note(Kind.CONTEXT, message, self.heading(message)))

    def add_message(self, message: Inbound, recalled: Recalled, *, overheard: str = "") -> None:
        """Begin a turn."""
        self._learn_from(message)
        overheard = overheard or context_block(self.waiting, self.limits.overheard_room)
        self.history.add_user(
            f"{message.text}\n{UNOPENED}".lstrip() if message.attachments else message.text,
            speaker=message.speaker,
            images=message.images,
            recalled=recalled.text,
            recalled_ids=recalled.ids,
            preamble=self._cautions(message) + overheard + self.heading(message),
            quoted=cut_to_chars(message.quoted, QUOTED_CHARS),
            quoted_from=message.quoted_from,
            **self.provenance(message.sender, message.trace_id, message.at),
        )
        self.waiting.clear()
        self.recoveries.clear()

    def _learn_from(self, message: Inbound) -> None:
        if message.in_group:
            self.services.links.void_codes_in(message.text)
        if message.chat_title:
            self.update(title=message.chat_title)
        if message.in_group != self.state.in_group and message.sender_id.platform != JOB:
            self.update(in_group=message.in_group)
            self._change_setup(self.given_setup)

    def _cautions(self, message: Inbound) -> str:
        stopped = AFTER_STOP if self.state.stopped else ""
        if not message.in_group:
            return stopped
        return stopped + notes.whose_notes(self.notes, message.sender, short_name(message.speaker))

    def fit(self, limits: Limits) -> None:
        """Bring the view within the limits, just before a model call."""
        ttl, now = self.setup.agent.prune_after, self.services.clock.now()
        last_call = self.state.last_call_at
        cold = ttl is not None and (last_call is None or now - last_call > ttl)
        self.shrink(fit(self.view, limits, cache_is_cold=cold))
        self.update(last_call_at=now)
        self._as_last_read = None

    def shrink(self, step: Step) -> None:
        self.hold_new_messages()  # the transcript must get the new messages uncut
        self.view, events = step
        self.pending.events += events

    def keep_cut(self, cut: Cut) -> None:
        """Adopt the smaller view that the provider accepted after a refusal."""
        self.shrink((cut.view, cut.events))
        self.pins_were_refused |= cut.unpinned

    def drop_signed_reasoning(self) -> None:
        self.view = self.view.edited(self.view.entries)

    def calibrate(self, scale: float) -> None:
        self.update(scale=scale)

    def save_point(self) -> SavePoint:
        return SavePoint(self.view, len(self.pending.events))

    def restore(self, point: SavePoint) -> None:
        """Bring back what has left the view since, and forget the events that said so."""
        self.hold_new_messages()
        self.view = point.view
        del self.pending.events[point.events :]

    def leave_out(self, turn: Turn, refused: Iterable[Span] = ()) -> None:
        """Take the turn out of the view, not the transcript. Recall skips the `refused` spans."""
        self.view = self.view.leaving_out(turn).refusing(refused)

    def leave_out_unfinished(self, message: Inbound) -> None:
        """Leave out the message's turn if it has begun, or the next turn would continue it."""
        for turn in split_turns(self.view.entries)[-1:]:
            if turn[0].trace_id == message.trace_id:
                self.leave_out(turn)

    def postpone(self, trace_id: str) -> None:
        self.update(postponed=trace_id, postponed_at=self.services.clock.now())

    def end_postponement(self) -> None:
        """The postponed turn's next try counts as its first."""
        self.update(postponed="")
        self.recoveries.clear()

    def end_turn(self, usage: Sequence[Usage], finished: TurnFinished, *, stopped: bool) -> None:
        state = self.state
        if state.unmeasured and usage:
            self.pending.measured = usage[0].input_tokens
        self.update(
            calls=state.calls + len(usage),
            cache_hits=state.cache_hits + sum(bool(call.cache_read_tokens) for call in usage),
            stopped=stopped,
            unmeasured=state.unmeasured and not usage,
        )
        if finished.outcome is TurnOutcome.ANSWERED:
            self.update(last_answer=self.newest_answer())
        self.pending.events.append(finished)
        self.recoveries.clear()

    def newest_answer(self) -> LastAnswer:
        """The newest answered turn in view, with what the view holds now."""
        view, record = self.view, self._frame.record
        turns = [turn for turn in split_turns(view.entries) if turn[-1].kind is Kind.ASSISTANT]
        if not turns:
            return LastAnswer()
        ids = turns[-1][0].id, end_of(turns[-1]), view.entries[0].id, record.summary_id
        return LastAnswer(*ids, len(record.pins), notes.keys(view.notes))

    # Compactions

    def apply_summary(
        self,
        text: str,
        plan: Plan,
        covered: Sequence[Entry],
        facts: Iterable[str],
        hook_output: str,
        *,
        manual: bool,
    ) -> None:
        before = self.view
        self.checkpoint("compaction")  # /summary undo finds it by its id, just before the summary's
        summary = self.append(summary_entry(text, **self.provenance("compaction")))
        self.view = before.summarised(summary, plan.through)
        self._add_facts(facts, plan, covered, summary.id)
        self.set_hook_context(hook_output)
        self.update(
            compactions=self.state.compactions + 1,
            last_compaction=self.last_id,
            summary_lag=lag_of(plan, before, self.state.summary_lag),
            unmeasured=True,
            failed_compactions=0,
            compact_not_before=0.0,
        )
        self.pending.events += [
            CompactBoundary(before.record.summarised_through + 1, plan.through),
            result(covered, before, self.view, self.limits, manual=manual),
        ]

    def skip_compaction(self, event: CompactSkipped) -> None:
        if event.late:  # or a compaction would be due again after the next turn
            self.update(last_compaction=self.last_id)
        self.pending.events.append(event)

    def fail_compaction(self, event: CompactFailed, not_before: float) -> None:
        failures = self.state.failed_compactions + 1
        self.update(failed_compactions=failures, compact_not_before=not_before)
        self.pending.events.append(event)

    # Going back

    def reset(self, command: Inbound) -> None:
        now = self.view.record
        if self.last_id > now.reset_at:  # or a second /new would hide the first one's checkpoint
            self.checkpoint("new")
        marker = self.note(Kind.RESET, command)
        self.history.reset()
        self.view = View(rewind.after_reset(now, marker.id))
        self.waiting.clear()
        self.state = self.state.after_reset()
        self.pending.events.append(SessionReset(now.reset_at + 1, marker.id, self.view_tokens))

    async def undo(self, command: Inbound) -> Entry | None:
        """Take back the last turn, and return the message that began it."""
        if not (turn := await self.last_turn()):
            return None
        asked = turn[0]
        await self.load(rewind.without_turn(self.view.record, turn))
        self._mark_rewind(command, RewindTriggered(asked.id, end_of(turn), "last turn"))
        self.update(stopped=asked.preamble.startswith(AFTER_STOP))
        return asked

    async def rewind_to(self, command: Inbound, checkpoint: Checkpoint) -> Checkpoint:
        """Return the view to a checkpoint. The result is the checkpoint that leads back here."""
        marker, back = self.last_id + 1, self.checkpoint("rewind")
        await self.load(rewind.back_at(self.view.record, checkpoint, marker))
        self._mark_rewind(command, RewindTriggered(checkpoint.last_id + 1, marker, checkpoint.name))
        unanswered = any(entry.kind is not Kind.ASSISTANT for entry in self.view.entries[-1:])
        started = checkpoint.last_id > checkpoint.record.reset_at
        self.update(last_compaction=marker, started=started, stopped=unanswered)
        return back

    async def undo_summary(self, command: Inbound) -> bool:
        """False if there is no summary, or the checkpoint from before it is no longer kept."""
        now, marker = self.view.record, self.last_id + 1
        for checkpoint in await self.checkpoints():
            if checkpoint.cause == "compaction" and checkpoint.last_id + 1 == now.summary_id:
                await self.load(rewind.without_summary(now, checkpoint.record, marker))
                before = checkpoint.record.own_notes
                own = noting.without_facts(now.own_notes, before, now.summary_id)
                self._show_notes([*self._linked_notes, *own])
                event = RewindTriggered(now.summary_id, now.summary_id, "before the summary")
                self._mark_rewind(command, event)
                self.update(last_compaction=marker, compactions=max(0, self.state.compactions - 1))
                return True
        return False

    def _mark_rewind(self, command: Inbound, event: RewindTriggered) -> None:
        self.note(Kind.REWIND, command)
        self.update(unmeasured=False)
        self.pending.events.append(replace(event, view_tokens=self.view_tokens))

    # Pins, hook context and the chat's own settings

    def set_pins(self, pins: tuple[str, ...], *, authors: Sequence[str] = ()) -> bool:
        """False, with no change, if a pin is added and the pins would then exceed `pin_room`."""
        entry, grows = pins_entry(pins), len(pins) > len(self.view.record.pins)
        if entry and grows and self.limits.scaled(entry.tokens) > self.pin_room:
            return False
        self.view = self.view.with_pins(pins, authors=authors)
        self.pending.events.append(PinsChanged(len(pins), self.view_tokens))
        return True

    def set_hook_context(self, output: str) -> None:
        """Replace the hooks' earlier output. The new one is cut to a tenth of the budget."""
        if output:
            text = cut_to_tokens(output, self.limits.unscaled(self.limits.budget // 10))
            preamble, fields = "[Context from the operator:]\n", self.provenance("hook")
            entry = self.append(Entry(Kind.HOOK, text, preamble=preamble, **fields))
            self.view = self.view.with_hook(entry)
            self.pending.events.append(HookContextAdded(entry.id))

    async def refresh(self) -> None:
        """Between turns, apply a reload, a /model, or the tools of an MCP server that came up."""
        if refresh := self.services.refresh:
            self._change_setup(await refresh(self.id, self.state.provider))
        await self.share_notes()

    def _change_setup(self, setup: ChatSetup) -> None:
        was = self.setup.agent
        self._take_setup(setup)
        now = self.setup.agent
        if now.model is not was.model:
            self.update(scale=1.0)
            self.recoveries.clear()
        if (now.system_prompt, now.tools.specs) != (was.system_prompt, was.tools.specs):
            view, self.history = self.view, MessageHistory(now.system_prompt)
            self.view = view.edited(view.entries)

    async def choose_provider(self, name: str) -> None:
        """With "" the chat uses its agent's provider, even if a reload changes which that is."""
        self.update(provider=name)
        await self.refresh()

    def choose_language(self, language: str) -> None:
        self.update(language=language)

    def want_notices(self, wanted: bool) -> None:
        self.update(notices=replace(self.state.notices, wanted=wanted))

    def want_voice(self, wanted: bool) -> None:
        self.update(voice=wanted)

    # Deleting

    async def expire(self, cutoff: float) -> None:
        """Delete the entries older than `cutoff`.

        Times can be out of order, so this stops before the first entry that must stay.
        """
        store, clock, before = self.services.store, self.services.clock, self.view
        stays = await retry_until_stored(lambda: store.first_since(self.id, cutoff), clock)
        self.view = after = expired(before, stays - 1 if stays else self.last_id)
        if after is not before:
            self.pending.expire_through = through = after.record.expired_through
            self.waiting = deque((e for e in self.waiting if e.id > through), self.waiting.maxlen)
            in_view = after.record.epoch != before.record.epoch
            self.pending.events.append(Expired(before.record.expired_through + 1, through, in_view))

    async def forget(self) -> None:
        await asyncio.to_thread(self.workspace.erase)
        self.erase()
        self.services.links.leave(self.id)

    async def forget_member(self, erasure: MemberErasure) -> None:
        """Unlike the other changes, this one is stored at once."""
        if not self.is_empty:  # a marker stays as the last entry, so that no id is used twice
            self.append(Entry(Kind.REWIND, "/forget me", **self.provenance("")))
            await self.commit()
        store, clock = self.services.store, self.services.clock
        await retry_until_stored(lambda: store.archive.erase_member(erasure), clock)
        await self.load(erasure.record)
        self.recoveries.clear()

    def tell_other_chat(self, message: Outbound) -> None:
        self.pending.outbound.append(message)
