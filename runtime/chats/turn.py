"""One turn of a chat, on the structured path."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from runtime.agents.hooks import run_hooks
from runtime.agents.loop import Conversation
from runtime.agents.one_shot import with_subagents
from runtime.agents.spend import CapReached
from runtime.chats.chat import Chat, SavePoint
from runtime.chats.postponing import Postponed, postponement
from runtime.context.cuts import Cut
from runtime.context.fit import shrink_after_overflow
from runtime.context.history import MessageHistory
from runtime.context.repair import OUTCOME_UNKNOWN, open_calls
from runtime.context.view import View, end_of, split_turns
from runtime.errors import Unreadable
from runtime.events import TurnFinished, TurnOutcome
from runtime.messages import Entry, Inbound, Kind, Outbound
from runtime.providers.base import Completion, Fault, ProviderError
from runtime.search.need import with_question
from runtime.search.recall import Recalled
from runtime.store.base import StoreError
from runtime.store.ledger import Payer, Purpose
from runtime.tools.base import ToolContext

log = logging.getLogger(__name__)


def is_begun(chat: Chat, message: Inbound) -> bool:
    """Whether the history has this message, as it does when a restart resumes its turn."""
    trace_id = message.trace_id
    return any(e.kind is Kind.USER and e.trace_id == trace_id for e in chat.view.entries)


async def begin(chat: Chat, message: Inbound) -> None:
    """Add the message to the history, with what the hooks and recall have for it."""
    if not chat.state.started:
        hooks = chat.services.hooks
        output = await run_hooks(hooks, "session_start", session_id=chat.id, source="new")
        chat.start(output)
    settings, limits = chat.limits.profile.recall, chat.limits
    # "Yesterday" is the sender's, like the time on their message.
    transcript = replace(chat.transcript, zone=chat.caller(message.sender, message.in_group).zone)
    recalled, overheard = Recalled(), ""
    try:
        overheard = await transcript.overheard(chat.waiting, limits.overheard_room)
        if settings.auto:
            room = limits.unscaled(min(settings.max_tokens, limits.budget // 4))
            text = with_question(message.text, _pointed_at(chat, message))
            recalled = await transcript.recall(
                text, message.speaker, room, now=message.at, overheard=overheard
            )
    except Exception as error:  # passages only help, so no fault in finding them costs the answer
        unexpected = not isinstance(error, StoreError)
        log.warning("%s: answering without recall: %s", chat.id, error, exc_info=unexpected)
    chat.add_message(message, recalled, overheard=overheard)


def _pointed_at(chat: Chat, message: Inbound) -> str:
    """What the message replies to, or else what its sender posted just before it."""
    follows_own = chat.waiting and chat.waiting[-1].source == message.sender
    return message.quoted or (chat.waiting[-1].text if follows_own else "")


class ChatTurn(Conversation):
    """The agent loop on a chat's history. Each step is committed, so a restart can resume it."""

    def __init__(self, chat: Chat, message: Inbound) -> None:
        if not is_begun(chat, message):  # the turn was stopped, or failed, before `begin`
            chat.add_message(message, Recalled())
        asked, *so_far = split_turns(chat.view.entries)[-1]
        earlier = replace(chat.transcript, through=asked.id - 1)
        services, payer = chat.services, Payer(chat.id, Purpose.TURN, message.sender)
        # The asker's rights, even if an admin sent /retry.
        caller = replace(chat.caller(asked.source, message.in_group), name=asked.speaker)
        context = ToolContext(chat.workspace, earlier, caller, services.host, chat.remember)
        # A subagent is in no chat, and has no history to search.
        context = with_subagents(context, chat.given_setup.agent, payer, services.clock)
        super().__init__(chat.setup.agent, chat.history, context, payer, chat.state.scale)
        self._chat = chat
        self._message = message
        self.remarks = [entry.text.strip() for entry in so_far if entry.tool_calls and entry.text]
        self._posted = len(self.remarks)
        if chat.state.postponed == message.trace_id:
            self.patience = 0
        self._recoveries = chat.recoveries
        self._close_open_calls()
        self._saved = chat.save_point()

    def fit(self) -> None:
        self._chat.fit(self.limits)

    async def _complete(
        self, instruction: Entry | None, *, may_be_blank: bool = True
    ) -> Completion:
        answer = await super()._complete(instruction, may_be_blank=may_be_blank)
        if answer.stale_reasoning:  # or each later call would be refused once before it passed
            self._chat.drop_signed_reasoning()
        return answer

    def shrink_after_overflow(self, overflows: int) -> bool:
        step = shrink_after_overflow(self._chat.view, self.limits, overflows)
        if step:
            self._chat.shrink(step)
        return step is not None

    def view(self) -> View:
        return self._chat.view

    def history_of(self, view: View) -> MessageHistory:
        history = MessageHistory(self.agent.system_prompt)
        history.replace_messages(view.entries, view.preface)
        return history

    def keep(self, cut: Cut) -> None:
        self._chat.keep_cut(cut)

    def snapshot(self) -> Callable[[], None]:
        return partial(self._chat.restore, self._chat.save_point())

    @property
    def suspect_earlier_turns(self) -> bool:
        """True if the previous turn was refused too, or the pins have been."""
        if self._chat.pins_were_refused:
            return True
        view = self._chat.view
        since = view.ends_before(split_turns(view.entries)[-1][0])
        return any(n > since and view.record.is_refused(n) for n in view.record.left_out)

    def provenance(self, source: str) -> dict[str, Any]:
        return self._chat.provenance(source, self._message.trace_id)

    async def save(self) -> None:
        """Commit the turn so far.

        A remark is posted by the commit that stores it, so no crash loses or repeats it.
        """
        self._chat.calibrate(self.scale)
        self._saved = SavePoint(self._chat.view, events=0)  # the commit stores all pending events
        remark, self._posted = "".join(self.remarks[self._posted :]), len(self.remarks)
        await self._chat.commit(self._post(remark, markdown=True), mid_turn=True)

    async def postpone(self, result: Completion | Exception | None) -> Postponed | None:
        """If the turn failed in an outage worth waiting for, commit it and tell the chat once."""
        chat, trace_id = self._chat, self._message.trace_id
        now, told = chat.services.clock.now(), chat.state.postponed == trace_id
        since = chat.state.postponed_at if told else now
        postponed = postponement(result, self.agent.model.name, now, since)
        if postponed and not told:
            chat.postpone(trace_id)
        if postponed:
            notice = "" if told else chat.setup.narrator.reply(postponed)
            await chat.commit(self._post(notice, markdown=False), mid_turn=True)
        return postponed

    async def finish(self, result: Completion | Exception | None) -> None:
        """Commit the answer, the failure, or (for None) that the turn was stopped."""
        chat = self._chat
        self._close_open_calls()
        left_out = self._leave_out_if_harmful(result)
        chat.calibrate(self.scale)
        chat.end_turn(self.usage, self._finished(result), stopped=result is None)
        if isinstance(result, Completion) and not self.is_new(result.text):
            result = replace(result, text="")
        reply = "" if result is None else chat.setup.narrator.reply(result)
        await chat.commit(self._post(reply, markdown=isinstance(result, Completion)), self._message)
        if left_out:  # the overheard messages that the turn had quoted wait again
            await chat.reload()

    def _post(self, text: str, *, markdown: bool) -> Outbound:
        # In a group, others have written since, so the reply points at its question.
        question = self._message.ref if self._message.in_group else ""
        return Outbound(self._chat.id, text, markdown=markdown, reply_to=question)

    def _close_open_calls(self) -> None:
        for call in open_calls(self.history.to_runtime_entries()):
            fields = self.provenance(f"tool:{call.name}")
            self.history.add_tool_result(call, OUTCOME_UNKNOWN, is_error=True, **fields)

    def _leave_out_if_harmful(self, result: Completion | Exception | None) -> bool:
        """If this turn would make later turns fail too, take it out of the view.

        Whatever was trimmed to make room for it comes back.
        """
        chat, view = self._chat, self._saved.view
        asked, *work = turn = split_turns(chat.view.entries)[-1]
        match result:
            case Completion(declined=True) | ProviderError(policy=True, status=None):
                # With the overheard messages.
                refused = [(view.ends_before(asked) + 1, end_of(turn))]
            case ProviderError(fault=Fault.REJECTED):
                refused = [(asked.id, end_of(turn))]
            case ProviderError(fault=Fault.OVERFLOW):
                refused = []
            case CapReached() | Unreadable() if not work:  # or the next speaker would pay for it
                refused = []
            case _:
                return False
        chat.restore(self._saved)
        chat.leave_out(turn, refused)
        return True

    def _finished(self, result: Completion | Exception | None) -> TurnFinished:
        outcome = TurnOutcome.ANSWERED if isinstance(result, Completion) else TurnOutcome.FAILED
        return TurnFinished(
            TurnOutcome.STOPPED if result is None else outcome,
            input_tokens=sum(usage.input_tokens for usage in self.usage),
            output_tokens=sum(usage.output_tokens for usage in self.usage),
            cache_read_tokens=sum(usage.cache_read_tokens for usage in self.usage),
            cache_write_tokens=sum(usage.cache_write_tokens for usage in self.usage),
            view_tokens=self.limits.size(self._chat.view.messages),
        )
