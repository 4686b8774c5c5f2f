"""Having a model write the summary that a compaction plan calls for."""

import asyncio
from collections.abc import Sequence

from runtime.agents.agent import Agent
from runtime.agents.recovery import Recovery, probes
from runtime.chats.chat import Chat
from runtime.context import summary
from runtime.context.compaction import Plan
from runtime.context.facts import split_facts
from runtime.context.history import MessageHistory
from runtime.context.limits import total
from runtime.context.repair import repair
from runtime.context.view import notes_entry
from runtime.messages import Entry
from runtime.providers.base import Completion, Fault, ProviderError, Request
from runtime.store.ledger import Payer
from runtime.tokens import BYTES_PER_TOKEN, estimate_tokens

SMALLEST_CHUNK = 64  # tokens; a piece of this size that is refused is left out
CHARS_PER_OUTPUT_TOKEN = 2  # cautious, for the summary may not be in English


class BadSummary(Exception):
    """One attempt at a summary failed. With an `outage`, the next goes to a fallback."""

    def __init__(self, reason: str, outage: ProviderError | None = None) -> None:
        super().__init__(reason)
        self.outage = outage


def _failed(error: ProviderError) -> BadSummary:
    """The error counts as an outage unless the model answered with nothing or refused by policy."""
    return BadSummary(str(error), None if error.fault is Fault.EMPTY or error.policy else error)


class Summariser:
    """One attempt at having a model write a summary. `Compactor` makes one per attempt."""

    def __init__(
        self,
        chat: Chat,
        agent: Agent,
        plan: Plan,
        trimmed: Sequence[Entry],
        focus: str,
        payer: Payer,
    ) -> None:
        self.facts: list[str] = []  # for the long-term notes
        self._agent = agent
        self._payer = payer
        self._refusal: ProviderError | None = None  # the first refusal
        # A compaction that fails again may be meeting a refusal that looks like an outage.
        self._recovery = Recovery(
            agent.model, payer, probe_at_once=chat.state.failed_compactions > 0
        )
        self._limits = chat.limits
        self._plan = plan
        self._trimmed = trimmed
        self._may_use_cache = agent.model is chat.setup.agent.model and not trimmed
        # Asking for more than the model may write would only get it cut off.
        writable = self._agent.output_tokens * CHARS_PER_OUTPUT_TOKEN
        self._instruction = summary.instruction(min(plan.max_chars, writable), focus)

    async def write(self, attempt: int, source_tokens: int) -> str:
        """Return the summary, or raise `BadSummary`.

        The first attempt reuses the chat's cached prefix if it can. Later ones send the turns as
        plain text with no tools, in ever smaller chunks. That also avoids the two ways in which the
        prefix can fail: a tool call and an overflow.
        """
        agent, limits, plan = self._agent, self._limits, self._plan
        await agent.model.prepare()
        capacity = agent.window - agent.output_tokens
        prefix = [*plan.view.standing, *plan.entries, self._instruction]
        text = None
        if attempt == 1 and self._may_use_cache and limits.size(prefix) <= capacity:
            text = await self._from_prefix()
        if text is None:
            text = await self._from_script(limits.unscaled(capacity * 9 // 10) // attempt)
        if estimate_tokens(text) >= source_tokens:
            raise BadSummary("the summary was no shorter than its source")
        return summary.bounded(text, plan.max_chars)

    async def _from_prefix(self) -> str | None:
        history = MessageHistory(self._agent.system_prompt)
        history.replace_messages(repair(self._plan.entries), self._plan.view.standing)
        # Tool calls stay allowed: forbidding them would invalidate the prompt cache.
        tokens, tools = (
            self._agent.output_tokens,
            self._agent.tools.specs_for(self._plan.view.entries),
        )
        return await self._ask(Request(history, tokens, tools, instruction=self._instruction))

    async def _from_script(self, room: int) -> str:
        """Summarise the turns chunk by chunk. A refused chunk is halved, and at last left out."""
        text = summary.summary_text(self._plan.view.summary)
        script = summary.as_text([*self._trimmed, *self._plan.entries]).encode()
        known = [*filter(None, [notes_entry(self._plan.view.notes)])]
        room -= total(known)
        halves: list[bytes] = []  # of refused chunks, the next one last
        summarised_any = not script
        while script or halves:
            text = summary.bounded(text, self._plan.max_chars)
            used = estimate_tokens(summary.SYSTEM_PROMPT, text) + self._instruction.tokens
            size = max(SMALLEST_CHUNK, room // 4, room - used) * BYTES_PER_TOKEN
            if halves:
                chunk = halves.pop().decode()
            else:
                chunk, script = summary.next_chunk(script, size)
            history = MessageHistory(summary.SYSTEM_PROMPT)
            history.replace_messages([], known)
            history.add_user(summary.chunk_message(text, chunk))
            request = Request(history, self._agent.output_tokens, instruction=self._instruction)
            if written := await self._ask(request):
                text, summarised_any = written, True
            elif known:
                halves, known = [*halves, chunk.encode()], []
            elif len(data := chunk.encode()) > SMALLEST_CHUNK * BYTES_PER_TOKEN:
                first, second = summary.next_chunk(data, len(data) // 2)
                halves += [second, first.encode()]
            elif not await self._recovery.accepts(
                probes.text_alone(summary.chunk_message(text, ""))
            ):
                summarised_any = False  # even an empty chunk is refused, so do not drop this one
                break
        if not summarised_any and self._refusal:
            raise _failed(self._refusal)
        return text

    async def _complete(self, request: Request) -> Completion | None:
        """None if it is refused. Plainer forms are tried until the first refusal, and not after."""
        try:
            if self._refusal:
                return await self._recovery.try_once(request)
            return (await self._recovery.complete(request)).completion
        except ProviderError as error:
            unsent = error.status is None and not error.policy
            if error.fault is not Fault.REJECTED or self._refusal or unsent:
                raise
            self._refusal = error
            return None

    async def _ask(self, request: Request) -> str | None:
        model = self._agent.model
        timeout = self._agent.profile.compaction.timeout or model.info.summary_timeout
        try:
            async with model.summary_slots, asyncio.timeout(timeout):
                answer = await self._complete(request)
        except TimeoutError:
            raise BadSummary(f"no answer within {timeout:g} s") from None
        except ProviderError as error:
            raise _failed(error) from None
        if answer is None:
            return None
        if answer.tool_calls:
            raise BadSummary("the model called a tool")
        text, facts = split_facts(answer.text.strip(), cut_off=answer.cut_off)
        if not text:
            raise BadSummary(f"the summary was {'cut off' if answer.cut_off else 'empty'}")
        self.facts += facts
        return text
