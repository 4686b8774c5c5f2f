"""The agent loop, which chat turns (the structured path) and one-shot runs (the raw path) share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from runtime.agents.agent import Agent
from runtime.agents.caller import ModelCaller
from runtime.agents.loop_guard import LoopGuard
from runtime.agents.spend import CapReached
from runtime.context.history import MessageHistory
from runtime.context.shorten import cut_to_chars
from runtime.context.view import split_turns
from runtime.errors import Unreadable
from runtime.messages import Entry, Kind, ToolCall
from runtime.providers.base import Completion, ProviderError
from runtime.store.ledger import Payer, Purpose
from runtime.tools.base import ResultRoom, ToolContext, ToolResult

WRAP_UP = Entry(
    Kind.INSTRUCTION,
    "[No more tool calls are possible in this turn. Give your final answer now: "
    "say what you did and found, and what is left to do.]",
)
NUDGE = Entry(Kind.INSTRUCTION, "[You have not answered yet. Say what you did or found.]")


class OutOfSteps(Exception):
    """The tool iterations ran out, and the model still had nothing to say."""


EXPECTED_FAILURES = (ProviderError, CapReached, OutOfSteps, Unreadable)


async def run_turn(conversation: "Conversation") -> Completion:
    """Answer the history's newest user message. The answer is added to the history."""
    agent = conversation.agent
    # Whoever sets a limit on rounds expects long work, such as polling.
    may_poll = agent.profile.max_tool_iterations > 0
    guard = LoopGuard(agent.model.info.small, may_poll, conversation.unattended)
    for _ in range(conversation.iterations_left()):
        answer = await conversation.ask_model()
        if not answer.tool_calls:
            return answer
        await conversation.run_tools(answer, guard)
        if guard.ends_turn():
            break
    return await conversation.wrap_up()


class Conversation(ModelCaller):
    """The steps of `run_turn`. A subclass says how the history's entries are numbered and saved."""

    def __init__(
        self,
        agent: Agent,
        history: MessageHistory,
        tool_context: ToolContext,
        payer: Payer,
        scale: float = 1.0,
    ) -> None:
        super().__init__(agent, history, payer, scale)
        self.remarks: list[str] = []  # what the model has said beside its calls in this turn
        self._tool_context = tool_context

    @abstractmethod
    def provenance(self, source: str) -> dict[str, Any]:
        """The id, time and origin for the next entry."""

    @abstractmethod
    async def save(self) -> None:
        """Make the entries added so far durable."""

    @property
    def unattended(self) -> bool:
        """Whether it is a job, for which no person waits."""
        return self._payer.purpose is Purpose.JOB

    def iterations_left(self) -> int:
        """The tool rounds left. A turn resumed after a restart has used some already."""
        turn = split_turns(self.history.to_runtime_entries())[-1]
        return self.agent.profile.tool_iterations - sum(bool(entry.tool_calls) for entry in turn)

    async def ask_model(self) -> Completion:
        answer = await self._complete(None)
        if not (answer.text or answer.tool_calls):
            return answer if self.remarks else await self._final_answer(NUDGE)
        fields = self.provenance(self._author)
        self.history.add_assistant(
            answer.text, answer.tool_calls, reasoning=answer.reasoning, **fields
        )
        return answer

    def is_new(self, text: str) -> bool:
        return bool(text.strip()) and text.strip() not in self.remarks

    async def run_tools(self, answer: Completion, guard: LoopGuard | None = None) -> None:
        if self.is_new(answer.text):
            self.remarks.append(answer.text.strip())
        self.draft.parts.clear()
        self.draft.remarks = tuple(self.remarks)
        await self.save()  # a call is on disk before it runs, so a restart never repeats it
        profile = self.agent.profile

        async def record(call: ToolCall, result: ToolResult) -> None:
            text = cut_to_chars(result.text, profile.max_tool_result_chars)
            text += guard.warning(call, result) if guard else ""
            fields = self.provenance(f"tool:{call.name}")
            self.history.add_tool_result(
                call, text, is_error=result.is_error, images=result.images, **fields
            )
            await self.save()

        calls, at_once = answer.tool_calls, profile.max_tool_concurrency
        self.draft.tools = tuple(call.name for call in calls)
        context = replace(self._tool_context, room=ResultRoom.of(self.limits))
        await self.agent.tools.run_all(calls, context, at_once, record)

    async def wrap_up(self) -> Completion:
        return await self._final_answer(WRAP_UP)

    async def _final_answer(self, instruction: Entry) -> Completion:
        """Ask for an answer with tool calls forbidden. Raises `OutOfSteps` if it is empty."""
        answer = await self._complete(instruction, may_be_blank=instruction is not NUDGE)
        if not answer.text.strip():
            raise OutOfSteps
        # The answer's reasoning is left out: it was signed over an instruction that no later
        # request has.
        self.history.add_assistant(answer.text, **self.provenance(self._author))
        return answer
