"""A run on the raw path: a job, a subagent or a single question. Its history is kept in memory."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import tzinfo
from itertools import count
from typing import Any

from runtime.agents.agent import Agent
from runtime.agents.loop import EXPECTED_FAILURES, Conversation, OutOfSteps, run_turn
from runtime.agents.loop_guard import LoopGuard
from runtime.context.history import MessageHistory
from runtime.context.limits import total
from runtime.context.preamble import stamp
from runtime.context.raw import cap_messages, cap_tokens
from runtime.context.shorten import limit_round
from runtime.context.view import join_turns, split_turns, without_bound_reasoning
from runtime.messages import Entry, Image
from runtime.providers.base import Completion, ProviderError
from runtime.store.ledger import Payer, Purpose
from runtime.system.clock import Clock
from runtime.tools.base import ToolContext, ToolError
from runtime.tools.builtin.files import SEND_FILE
from runtime.tools.builtin.subagent import SUBAGENT

log = logging.getLogger(__name__)

MOST_SUBAGENTS = 8  # per turn or run; each has a whole turn's tool iterations
# Called before each round; may raise to end the run.
BeforeTools = Callable[[], Awaitable[None]] | None


def with_subagents(
    context: ToolContext, agent: Agent, payer: Payer, clock: Clock, before_tools: BeforeTools = None
) -> ToolContext:
    """The context with a `delegate`. A subagent shares the caller, payer, files and turn slot."""
    started = count()

    async def delegate(task: str) -> str:
        if next(started) >= MOST_SUBAGENTS:
            raise ToolError(f"A turn has at most {MOST_SUBAGENTS} subagents. Do the rest yourself.")
        subagent = replace(agent, tools=agent.tools.without_chat(SUBAGENT.name))
        subagent_context = ToolContext(context.workspace, caller=context.caller, host=context.host)
        run = OneShot(
            payer.session_id,
            subagent,
            subagent_context,
            context.caller.zone,
            clock,
            payer,
            before_tools,
        )
        try:
            return (await run.ask(task)).whole_text
        except EXPECTED_FAILURES as error:
            log.warning("%s: a subagent failed: %r", payer.session_id, error)
            # The model gets only the kind of failure. The provider's own message is for the log.
            why = error.fault if isinstance(error, ProviderError) else type(error).__name__
            raise ToolError(f"The subagent failed ({why}). Its files remain.") from None

    return replace(context, delegate=delegate)


class OneShot(Conversation):
    """A conversation that is not stored as a chat, and is only ever trimmed, never summarised.

    `Services.one_shot` makes one for a job or a single question, and `with_subagents` for a
    subagent.
    """

    def __init__(
        self,
        name: str,
        agent: Agent,
        tool_context: ToolContext,
        zone: tzinfo,
        clock: Clock,
        payer: Payer | None = None,
        before_tools: BeforeTools = None,
    ) -> None:
        unusable = [] if tool_context.host else [SEND_FILE.name]
        agent = replace(agent, tools=agent.tools.without_chat(*unusable))
        history, payer = MessageHistory(agent.system_prompt), payer or Payer(name, Purpose.JOB)
        tool_context = with_subagents(tool_context, agent, payer, clock, before_tools)
        super().__init__(agent, history, tool_context, payer)
        self._before_tools = before_tools
        self._name = name
        self._zone = zone
        self._clock = clock

    async def ask(self, prompt: str, *, images: tuple[Image, ...] = ()) -> Completion:
        preamble = stamp(self._clock.now(), "", self._zone)
        fields = self.provenance(self._name)
        self.history.add_user(prompt, preamble=preamble, images=images, **fields)
        self.remarks, self._recoveries = [], {}
        try:
            answer = await run_turn(self)
        except OutOfSteps:
            if not self.remarks:
                raise
            answer = Completion("")
        if answer.declined:  # drop the turn, or later prompts might be declined for it too
            *earlier, _ = split_turns(self.history.to_runtime_entries())
            self.history.replace_messages(join_turns(earlier))
        text = answer.text.strip()
        return replace(answer, remarks=tuple(said for said in self.remarks if said != text))

    async def run_tools(self, answer: Completion, guard: LoopGuard | None = None) -> None:
        if self._before_tools:
            await self._before_tools()
        await super().run_tools(answer, guard)

    def fit(self) -> None:
        limits, cap = self.limits, self.agent.profile.raw_cap
        entries = limit_round(self.history.to_runtime_entries(), limits.round_room)
        self.history.replace_messages(entries)
        self._keep(cap_messages(entries, cap), f"message cap of {cap}")
        entries = self.history.to_runtime_entries()
        self._keep(cap_tokens(entries, limits.room(limits.budget)), f"budget of {limits.budget}")

    def shrink_after_overflow(self, overflows: int) -> bool:
        entries = self.history.to_runtime_entries()
        return self._keep(cap_tokens(entries, total(entries) // 2), "provider's window")

    def provenance(self, source: str) -> dict[str, Any]:
        return {"at": self._clock.now(), "source": source}

    async def save(self) -> None:
        """Nothing to do: an interrupted run is not resumed."""

    def _keep(self, kept: list[Entry], limit: str) -> bool:
        before = self.history.to_runtime_entries()
        if kept == before:
            return False
        log.info(
            "%s: history cut to the %s: dropped %d messages, kept %d (%d -> %d tokens)",
            *(self._name, limit, len(before) - len(kept), len(kept), total(before), total(kept)),
        )
        self.history.replace_messages([without_bound_reasoning(entry) for entry in kept])
        return True
