"""One turn of a chat, on the structured path."""

import hashlib
from dataclasses import replace
from typing import Any

from runtime.chat import Chat
from runtime.context.fit import fit, relieve
from runtime.context.preamble import AFTER_STOP, context_block, stamp
from runtime.context.repair import OUTCOME_UNKNOWN, open_calls
from runtime.context.trim import Step
from runtime.context.view import split_turns
from runtime.events import Event, Outcome, TurnFinished
from runtime.loop import Conversation
from runtime.messages import Inbound, Kind
from runtime.providers.base import Completion, Fault, ProviderError
from runtime.tools.base import ToolContext
from runtime.tools.workspace import Workspace


def trace_id_of(message: Inbound) -> str:
    """Derived, so that a restart recognises the turn it had begun."""
    return hashlib.blake2b(message.key.encode(), digest_size=8).hexdigest()


class ChatTurn(Conversation):
    """Creating it adds the message to the history, unless a run before a restart has."""

    def __init__(self, chat: Chat, message: Inbound) -> None:
        context = ToolContext(Workspace.of(chat.id, chat.services.workspaces))
        super().__init__(chat.setup.agent, chat.history, context, chat.state.scale)
        self.trace_id = trace_id_of(message)
        self._chat = chat
        self._message = message
        self._events: list[Event] = []
        self._close_open_calls()
        entries = self.history.to_runtime_entries()
        if not any(e.kind is Kind.USER and e.trace_id == self.trace_id for e in entries):
            self._add_message()
        self._opening_view = chat.view

    def fit(self) -> None:
        self._take(fit(self._chat.view, self.limits))

    def relieve(self, overflows: int) -> bool:
        step = relieve(self._chat.view, self.limits, overflows)
        if step:
            self._take(step)
        return step is not None

    def provenance(self, source: str) -> dict[str, Any]:
        now = self._chat.services.clock.now()
        return {"id": self._chat.next_id(), "at": now, "source": source, "trace_id": self.trace_id}

    async def save(self) -> None:
        await self._chat.save_entries()

    async def finish(self, result: Completion | Exception | None) -> None:
        """Commit the answer, the failure, or (for None) that the turn was stopped."""
        chat = self._chat
        self._close_open_calls()
        unsaved = []
        if isinstance(result, ProviderError) and result.fault is Fault.OVERFLOW:
            unsaved = chat.take_unsaved()
            self._leave_out()
        chat.state = replace(
            chat.state,
            scale=self.scale,
            calls=chat.state.calls + len(self.usage),
            cache_hits=chat.state.cache_hits + sum(bool(u.cache_read_tokens) for u in self.usage),
            stopped=result is None,
        )
        await chat.commit(
            entries=unsaved,
            events=[*self._events, self._finished(result)],
            reply="" if result is None else chat.setup.narrator.reply(result),
            done=self._message,
            trace_id=self.trace_id,
        )

    def _add_message(self) -> None:
        chat, message, limits = self._chat, self._message, self.limits
        preamble = (
            (AFTER_STOP if chat.state.stopped else "")
            + context_block(chat.waiting, limits.unscaled(limits.budget // 4))
            + stamp(message.at, message.speaker, chat.setup.zone)
        )
        chat.waiting.clear()
        fields = self.provenance(message.sender) | {"at": message.at}
        self.history.add_user(message.text, speaker=message.speaker, preamble=preamble, **fields)

    def _close_open_calls(self) -> None:
        for call in open_calls(self.history.to_runtime_entries()):
            fields = self.provenance(f"tool:{call.name}")
            self.history.add_tool_result(call, OUTCOME_UNKNOWN, is_error=True, **fields)

    def _take(self, step: Step) -> None:
        self._chat.view, events = step
        self._events += events

    def _leave_out(self) -> None:
        """The turn cannot fit even alone: take it out, and bring back what went to make room."""
        too_large = split_turns(self._chat.view.entries)[-1]
        self._chat.view = self._opening_view.leaving_out(too_large)
        self._events.clear()

    def _finished(self, result: Completion | Exception | None) -> TurnFinished:
        outcome = Outcome.ANSWERED if isinstance(result, Completion) else Outcome.FAILED
        return TurnFinished(
            Outcome.STOPPED if result is None else outcome,
            input_tokens=sum(usage.input_tokens for usage in self.usage),
            output_tokens=sum(usage.output_tokens for usage in self.usage),
            cache_read_tokens=sum(usage.cache_read_tokens for usage in self.usage),
            cache_write_tokens=sum(usage.cache_write_tokens for usage in self.usage),
            view_tokens=self.limits.size(self._chat.view.messages),
        )
