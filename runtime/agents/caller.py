"""Getting one answer for a history: fitting it, retrying, recovering, and falling back."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from runtime.agents.agent import Agent
from runtime.agents.draft import Draft
from runtime.agents.model import Model
from runtime.agents.recovery import Declined, Recovery
from runtime.agents.retries import PATIENCE, RetrySchedule
from runtime.context.cuts import Cut, cuts, without_pins
from runtime.context.history import MessageHistory
from runtime.context.limits import Limits, total
from runtime.context.raw import cap_tokens
from runtime.context.view import View, split_turns, without_bound_reasoning
from runtime.messages import Entry, Kind
from runtime.providers.base import Completion, Fault, ProviderError, Request, Usage
from runtime.store.ledger import Payer
from runtime.tokens import calibrate, estimate_tokens

log = logging.getLogger(__name__)

MAX_OVERFLOWS = 10
FALLBACK_OVERFLOWS = 2


class ModelCaller(ABC):
    """Holds a history, and gets one answer for it from the agent's model or a fallback.

    It is the base of `Conversation`. A subclass says how its kind of history is made smaller.
    """

    def __init__(self, agent: Agent, history: MessageHistory, payer: Payer, scale: float) -> None:
        self.agent = agent
        self.history = history
        self.scale = scale
        self.usage: list[Usage] = []
        self.draft = Draft()
        self.patience = PATIENCE  # seconds for which an outage is waited out
        self._payer = payer
        self._author = agent.model.name  # the model that gave the last answer
        self._recoveries: dict[Model, Recovery] = {}
        self._pins_withheld = False  # the model has refused the pins or notes in this turn

    @abstractmethod
    def fit(self) -> None:
        """Bring the history within its limits."""

    @abstractmethod
    def shrink_after_overflow(self, overflows: int) -> bool:
        """Make the history smaller after the provider refused its size. False if impossible."""

    def view(self) -> View:
        """The history as a `View` for `Recovery` to cut, with its entries numbered as ids."""
        entries = enumerate(self.history.to_runtime_entries(), 1)
        return View(entries=tuple(replace(entry, id=number) for number, entry in entries))

    def history_of(self, view: View) -> MessageHistory:
        history = MessageHistory(self.agent.system_prompt)
        history.replace_messages(view.entries)
        return history

    def keep(self, cut: Cut) -> None:
        """Adopt the smaller view that the provider accepted."""
        self.history.replace_messages(cut.view.entries)

    def snapshot(self) -> Callable[[], None]:
        """Return a function that restores whatever leaves the history after this call."""
        return partial(self.history.replace_messages, self.history.to_runtime_entries())

    @property
    def suspect_earlier_turns(self) -> bool:
        """Whether a refusal on grounds of policy may well be about an earlier turn."""
        return len(split_turns(self.history.to_runtime_entries())) > 1

    @property
    def limits(self) -> Limits:
        return self.agent.limits(self.scale)

    async def _complete(
        self, instruction: Entry | None, *, may_be_blank: bool = True
    ) -> Completion:
        """`may_be_blank`: after tool results, an answer with nothing in it is no failure."""
        primary = self.agent.model
        schedule = RetrySchedule([primary, *self.agent.fallbacks], self.patience)
        overflows = Counter[Model]()
        restore = self.snapshot()
        while True:
            model = schedule.model
            await model.prepare()
            self.fit()
            agent = replace(self.agent, model=model)
            history = (
                self._primary_history()
                if model is primary
                else self._copy_for_fallback(agent, overflows[model])
            )
            request = self._request(agent, history, instruction)
            try:
                return await self._answer(agent, request)
            except Declined as declined:
                self._record_usage(declined.answer.usage, model)
                return declined.answer
            except ProviderError as error:
                after_tools = history.to_runtime_entries()[-1].kind is Kind.TOOL_RESULT
                if error.blank and after_tools and may_be_blank:
                    self._record_usage(error.usage or Usage(), model)
                    return Completion("")
                if error.policy:
                    raise
                if error.fault is Fault.OVERFLOW:
                    overflows[model] += 1
                    if self._made_room(agent, request, overflows[model]):
                        continue
                    if model is primary:
                        restore()
                await schedule.after(error)

    def _primary_history(self) -> MessageHistory:
        return self.history_of(without_pins(self.view())) if self._pins_withheld else self.history

    def _request(self, agent: Agent, history: MessageHistory, instruction: Entry | None) -> Request:
        tools = agent.tools.specs_for(history.to_runtime_entries())
        on_text = self.draft.add
        return Request(history, agent.output_tokens, tools, not instruction, instruction, on_text)

    async def _answer(self, agent: Agent, request: Request) -> Completion:
        model, is_primary = agent.model, agent.model is self.agent.model

        def smaller() -> Iterator[tuple[Cut, Request]]:
            for cut in cuts(
                self.view(), agent.limits(self.scale), unpinned=is_primary and self._pins_withheld
            ):
                yield cut, self._request(agent, self.history_of(cut.sent), request.instruction)

        recovery = self._recoveries.setdefault(
            model, Recovery(model, self._payer, caller_keeps_cuts=is_primary)
        )
        recovery.before_call, recovery.probe_at_once = self.draft.clear, not self.patience
        found = await recovery.complete(
            request, smaller, suspect_earlier_turns=self.suspect_earlier_turns
        )
        answer, cut = found.completion, found.cut
        if cut and is_primary:  # a cut that only a fallback needs must not shrink the chat's view
            self.keep(cut)
            self._pins_withheld |= cut.unpinned
        self._record_usage(answer.usage, model)
        as_stored = (
            not self._pins_withheld if is_primary else request.history is self.history and not cut
        )
        # Reasoning that was signed over a cut or a copy is invalid with the real history.
        stale_signature = not as_stored and answer.reasoning and answer.reasoning.bound
        return replace(answer, reasoning=None) if stale_signature else answer

    def _made_room(self, agent: Agent, refused: Request, overflows: int) -> bool:
        """Make the next request smaller after an overflow. False if it is time to give up."""
        if agent.model is not self.agent.model:
            return overflows <= FALLBACK_OVERFLOWS
        if overflows > MAX_OVERFLOWS:
            return False
        # A window learnt from the error lowers the output limit, which may be enough.
        shorter = agent.output_tokens < refused.max_output_tokens
        fits = self.limits.scaled(refused.tokens) <= agent.budget
        return (shorter and fits) or self.shrink_after_overflow(overflows) or shorter

    def _copy_for_fallback(self, fallback: Agent, overflows: int) -> MessageHistory:
        """A fallback with a smaller window gets a shorter copy, so an outage costs no turns."""
        messages, entries = self.history.to_model_messages(), self.history.to_runtime_entries()
        preface, limits = messages[1 : -len(entries)], fallback.limits(self.scale)
        notes = messages[0].tokens - estimate_tokens(fallback.system_prompt)
        room = min(total(entries), limits.room(limits.budget) - total(preface) - notes) >> overflows
        if room >= total(entries):
            return self.history
        kept = [without_bound_reasoning(entry) for entry in cap_tokens(entries, room)]
        log.info(
            "The fallback %s gets %d of %d messages", fallback.model.name, len(kept), len(entries)
        )
        copy = MessageHistory(messages[0].text)
        copy.replace_messages(kept, preface)
        return copy

    def _record_usage(self, usage: Usage, model: Model) -> None:
        self.usage.append(usage)
        self._author = model.name
        if usage.cache_read_tokens:
            self.history.set_cache_hit()
        else:
            self.history.set_cache_miss()
        if usage.input_tokens and model is self.agent.model:
            specs = self.agent.tools.specs_for(self.history.to_runtime_entries())
            sent = sum(spec.tokens for spec in specs) + total(self.history.to_model_messages())
            self.scale = calibrate(usage.input_tokens, sent)
