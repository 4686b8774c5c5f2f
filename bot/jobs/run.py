"""One run of a job: asking the model, and deciding what comes of it."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from bot.agents import Agents
from bot.jobs.slots import is_in_time
from bot.narrator import reply_text
from bot.people import People
from bot.texts import failure, job_speaker
from bot.texts import jobs as texts
from runtime.agent import Agent
from runtime.clock import Clock
from runtime.context.view import join_turns, split_turns, without_bound_reasoning
from runtime.loop import EXPECTED_FAILURES
from runtime.messages import Entry, Inbound, Outbound
from runtime.one_shot import OneShot
from runtime.services import Services
from runtime.store.base import insist
from runtime.store.jobs import PAUSE_AT, Job, Outcome, Run, State
from runtime.store.ledger import Payer, Purpose
from runtime.tools.base import Caller, ToolContext, ToolError

log = logging.getLogger(__name__)

SILENT = frozenset({"NO_REPLY", "[SILENT]"})  # as an answer's first or last line
TELL_AT = 2  # failures in a row
MOST_RESTARTS = 2
# Without it, "remind me to call" is answered with "I will remind you".
DUE_NOW = (
    "This was scheduled earlier{due}, and its time has come. Deliver it now: your answer is "
    "posted to the chat. If it is a reminder, give the reminder itself; do not offer to set one."
    "{quiet}\n\n"
)
# Not for a one-off, whose reminder would be lost to a model that took the hint.
QUIET = " If it asks for news only and there is none, answer NO_REPLY."
WATCHED_RUNS = 3  # kept of a chat's job; each is paid for again at every run


class Deleted(ToolError):
    """The job was deleted while it ran."""


@dataclass(frozen=True, slots=True)
class Result:
    state: State
    text: str
    history: Sequence[Entry] | None = None


@dataclass(frozen=True, slots=True)
class Runner:
    agents: Mapping[str, Agent]
    services: Services
    people: People

    async def perform(self, job: Job, run: Run | None = None) -> Result:
        """Without a `run`, nothing of it is recorded."""
        clock = self.services.clock
        if isinstance(self.agents, Agents):
            await self.agents.ready()
        try:
            async with self.services.turn_slots, deadline(clock, clock.now() + job.task.timeout):
                return await self._ask(job, run)
        except Deleted:
            return Result(State.SKIPPED, texts.deleted(job))
        except TimeoutError:
            log.error("job:%s: stopped after %g s", job.id, job.task.timeout)
            return Result(State.FAILED, texts.timed_out(job.task.timeout))
        except Exception as error:
            expected = isinstance(error, EXPECTED_FAILURES)
            log.error("job:%s: failed: %r", job.id, error, exc_info=not expected)
            return Result(State.FAILED, failure(error))

    async def _ask(self, job: Job, run: Run | None) -> Result:
        services, task, zone = self.services, job.task, ZoneInfo(job.when.zone)
        store, name, lead = services.store.jobs, f"job:{job.id}", ""
        if job.maker:
            caller = self.people.caller(job.session_id, job.maker, task.in_group)
            if not await insist(lambda: self.people.still_allowed(caller), services.clock):
                return Result(State.SKIPPED, texts.shut_out(job))
            due = f" for {texts.local(run.slot, zone)}" if run and run.slot else ""
            lead = DUE_NOW.format(due=due, quiet=QUIET if job.when.cron else "")
        else:  # only an admin can have written it
            caller = Caller(job.session_id, admin=True, zone=zone)

        async def before_tools() -> None:
            if run and not await insist(lambda: store.note_tools(run.id), services.clock):
                raise Deleted(texts.deleted(job))

        account = job.session_id if job.maker else name
        context = ToolContext(services.workspace(account), caller=caller, host=services.host)
        payer = Payer(account, Purpose.JOB, job.maker)
        agent = await self._agent(job)
        steps = OneShot(name, agent, context, zone, services.clock, payer, before_tools)
        if task.persistent:
            earlier = await insist(lambda: store.history(job.id), services.clock)
            steps.history.replace_messages(earlier)
        answers = [await steps.ask(lead + prompt) for prompt in task.prompts]
        text = reply_text(answers[-1])
        turns = split_turns(steps.history.to_runtime_entries())[-WATCHED_RUNS if job.maker else 0 :]
        # Signed reasoning would be void under tomorrow's system prompt or tools.
        kept = [without_bound_reasoning(entry) for entry in join_turns(turns)]
        state = State.SILENT if is_silent(text) else State.OK
        return Result(state, text, kept if task.persistent else None)

    async def _agent(self, job: Job) -> Agent:
        services, chat = self.services, job.session_id
        if job.maker and services.refresh:  # with the provider that /model chose
            stored = await insist(lambda: services.store.load(chat), services.clock)
            return (await services.refresh(chat, stored.state.provider)).agent
        return self.agents[job.task.agent or self.people.settings.agent_of(chat)]


def is_silent(text: str) -> bool:
    """Models put the word in quotes, emphasis or a fence, and escape its underscore."""
    lines = text.replace("\\", "").strip("`\n ").splitlines() or [*SILENT]
    return not SILENT.isdisjoint(line.strip(" .!*_`\"'“”") for line in (lines[0], lines[-1]))


def may_repeat(job: Job, run: Run, now: float) -> bool:
    """Whether a run that a restart cut off begins again. Only a tool can have had an effect."""
    if run.used_tools or run.restarts > MOST_RESTARTS or run.slot is None or job.paused:
        return False
    return is_in_time(job, run.slot, now)


def outcome_of(job: Job, run: Run, result: Result, admins: Sequence[str], now: float) -> Outcome:
    state, text = result.state, result.text
    if state is State.SKIPPED:  # its maker is shut out
        pause = job.when.at is None
        notices = [Outbound(chat, texts.not_run(job, text, pause)) for chat in admins]
        return Outcome(state, text, job.failures, pause, notices=notices)
    failing = state in (State.FAILED, State.INTERRUPTED)
    failures = job.failures + 1 if failing else 0
    pause = failing and failures >= PAUSE_AT
    outcome = Outcome(state, text, failures, pause, history=result.history)
    if pause or (failing and failures == TELL_AT):
        told = texts.keeps_failing(job, failures, text, pause)
        outcome = replace(outcome, notices=[Outbound(chat, told) for chat in admins])
    # A repeating job that a restart cut off will speak at its next slot.
    if pause or state is State.FAILED or (failing and job.when.at is not None):
        text = texts.failed(job, text, pause and job.session_id not in admins)
    elif state is not State.OK:
        return outcome
    chat, name = job.session_id, f"job:{job.id}"
    context = Inbound(f"{name}:{run.id}", chat, name, job_speaker(job.id), text, now, False)
    return replace(outcome, post=Outbound(chat, text, markdown=not failing), context=context)


@asynccontextmanager
async def deadline(clock: Clock, moment: float) -> AsyncIterator[None]:
    """`asyncio.timeout_at`, on our clock."""
    async with asyncio.timeout(None) as limit:

        async def ring() -> None:
            await clock.sleep_until(moment)
            limit.reschedule(0)

        alarm = asyncio.create_task(ring())
        try:
            yield
        finally:
            alarm.cancel()
            await asyncio.wait([alarm])
