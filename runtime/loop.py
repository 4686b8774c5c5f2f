"""The agent loop, which both history paths share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

from runtime.agent import Agent
from runtime.attempts import Attempts
from runtime.context.estimate import calibrate
from runtime.context.history import MessageHistory
from runtime.context.limits import Limits, total
from runtime.context.shorten import cut_to_chars
from runtime.context.view import split_turns
from runtime.messages import Entry, Kind, ToolCall
from runtime.providers.base import Completion, Fault, ProviderError, Request, Usage
from runtime.spend import CapReached
from runtime.store.ledger import Payer
from runtime.tools.base import ToolContext, ToolResult

MAX_OVERFLOWS = 10
WRAP_UP = Entry(
    Kind.INSTRUCTION,
    "[No more tool calls are possible in this turn. Give your final answer now: "
    "say what you did and found, and what is left to do.]",
)


class OutOfSteps(Exception):
    """The tool iterations ran out, and the model still had nothing to say."""


EXPECTED_FAILURES = (ProviderError, CapReached, OutOfSteps)


async def run_turn(conversation: "Conversation") -> Completion:
    """Answer the history's newest user message. The answer is added to the history."""
    for _ in range(conversation.iterations_left()):
        answer = await conversation.ask_model()
        if not answer.tool_calls:
            return answer
        await conversation.run_tools(answer)
    return await conversation.wrap_up()


class Conversation(ABC):
    """A history with an agent. The two paths differ only in the abstract methods."""

    def __init__(
        self,
        agent: Agent,
        history: MessageHistory,
        tool_context: ToolContext,
        payer: Payer,
        scale: float = 1.0,
    ) -> None:
        self.agent = agent  # with the model that is being tried
        self._models = agent.model, *agent.fallbacks
        self._payer = payer
        self.history = history
        self.scale = scale
        self.usage: list[Usage] = []
        self._tool_context = tool_context

    @abstractmethod
    def fit(self) -> None:
        """Bring the history within its limits."""

    @abstractmethod
    def relieve(self, overflows: int) -> bool:
        """Make the history smaller after the provider refused its size. False if impossible."""

    @abstractmethod
    def provenance(self, source: str) -> dict[str, Any]:
        """The id, time and origin for the next entry."""

    @abstractmethod
    async def save(self) -> None:
        """Make the entries added so far durable."""

    @property
    def limits(self) -> Limits:
        return self.agent.limits(self.scale)

    def iterations_left(self) -> int:
        """A turn resumed after a restart has used some already."""
        turn = split_turns(self.history.to_runtime_entries())[-1]
        return self.agent.profile.tool_iterations - sum(bool(entry.tool_calls) for entry in turn)

    async def ask_model(self) -> Completion:
        answer = await self._complete(None)
        fields = self.provenance(self.agent.model.name)
        self.history.add_assistant(
            answer.text, answer.tool_calls, reasoning=answer.reasoning, **fields
        )
        return answer

    async def run_tools(self, answer: Completion) -> None:
        await self.save()  # a call is on disk before it runs, so a restart never repeats it
        profile = self.agent.profile

        async def record(call: ToolCall, result: ToolResult) -> None:
            text = cut_to_chars(result.text, profile.max_tool_result_chars)
            fields = self.provenance(f"tool:{call.name}")
            self.history.add_tool_result(call, text, is_error=result.is_error, **fields)
            await self.save()

        calls, at_once = answer.tool_calls, profile.max_tool_concurrency
        await self.agent.tools.run_all(calls, self._tool_context, at_once, record)

    async def wrap_up(self) -> Completion:
        answer = await self._complete(WRAP_UP)
        if not answer.text.strip():
            raise OutOfSteps
        # Its reasoning is left out: it was signed over an instruction that no later request has.
        self.history.add_assistant(answer.text, **self.provenance(self.agent.model.name))
        return answer

    async def _complete(self, instruction: Entry | None) -> Completion:
        overflows, attempts = 0, Attempts(self._models)
        while True:
            self.agent = replace(self.agent, model=attempts.model)
            self.fit()
            request = Request(
                self.history,
                self.agent.output_tokens,
                self.agent.tools.specs,
                allow_tool_calls=instruction is None,
                instruction=instruction,
            )
            try:
                answer = await self.agent.model.complete(request, self._payer)
            except ProviderError as error:
                if error.fault is not Fault.OVERFLOW:
                    await attempts.after(error)
                    continue
                overflows += 1
                # A window learnt from the error lowers the output limit, which may be enough.
                less_output = self.agent.output_tokens < request.max_output_tokens
                if overflows > MAX_OVERFLOWS or not (self.relieve(overflows) or less_output):
                    raise
            else:
                self._note(answer.usage)
                return answer

    def _note(self, usage: Usage) -> None:
        self.usage.append(usage)
        if usage.cache_read_tokens:
            self.history.set_cache_hit()
        else:
            self.history.set_cache_miss()
        if usage.input_tokens:
            sent = self.agent.tools.tokens + total(self.history.to_model_messages())
            self.scale = calibrate(usage.input_tokens, sent)
