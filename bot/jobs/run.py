"""One run of a job: asking the model, with the rights of whoever made the job."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, runtime_checkable
from zoneinfo import ZoneInfo

from bot.auth.people import People
from bot.jobs import payload
from bot.jobs.silence import to_deliver
from bot.texts import failure
from bot.texts import jobs as texts
from bot.texts.language import deferred
from bot.texts.narrator import reply_text
from runtime.agents.agent import Agent
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.agents.one_shot import OneShot
from runtime.agents.retries import PATIENCE
from runtime.agents.spend import CapReached, Gauge
from runtime.chats.notes import with_notes
from runtime.chats.services import Services
from runtime.context.view import join_turns, split_turns, without_bound_reasoning
from runtime.messages import Entry
from runtime.providers.base import Completion, Fault, ProviderError
from runtime.store.base import retry_until_stored
from runtime.store.jobs import Job, JobRun, RunState, TriggerCall
from runtime.store.ledger import Payer, Purpose
from runtime.system.clock import Clock, deadline
from runtime.system.masking import mask
from runtime.system.tasks import cancel
from runtime.tools.base import Caller, ToolError

log = logging.getLogger(__name__)

# Without this preamble, "remind me to call" is answered with "I will remind you".
DUE_NOW = (
    "This was scheduled earlier{due}, and its time has come. Deliver it now: your answer is "
    "posted to the chat. If it is a reminder, give the reminder itself; do not offer to set one."
    "{quiet}\n\n"
)
# Not for a one-off, whose reminder would be lost to a model that took the hint.
QUIET = " If it asks for news only and there is none, answer NO_REPLY."
WATCHED_RUNS = 3  # runs kept in a chat's persistent job; each is paid for again at every run
# After so many seconds of errors, or of no answer at all, a reminder goes out as it was written.
REMINDER_PATIENCE = 15.0
LONGEST_MUTE = 180.0


@runtime_checkable
class _HasToolServers(Protocol):
    async def ready(self) -> None: ...


class JobDeleted(ToolError):
    """The job was deleted while it ran."""


@dataclass(frozen=True, slots=True)
class RunResult:
    state: RunState
    text: str
    history: Sequence[Entry] | None = None  # for the next run, if the job is persistent
    unanswered: bool = False  # a reminder for which the model failed; its prompt is posted instead
    passing: bool = False  # the failure ends by itself, as an outage or a day's spend cap does
    reason: str = ""  # the provider's own words, without secrets; only admins get to see them
    cap: Gauge | None = None  # the cap for which it was skipped
    payload: str = ""  # of the trigger's call, for the notice that it failed


@dataclass(frozen=True, slots=True)
class JobRunner:
    """Runs a job's prompts and returns the result. `JobScheduler` records and delivers it."""

    agents: Mapping[str, Agent]
    services: Services
    people: People

    async def perform(self, job: Job, run: JobRun | None = None) -> RunResult:
        """Run the job within its timeout. Without a `run`, its use of tools is not recorded."""
        clock = self.services.clock
        try:
            if job.task.plain:  # it waits for no model, tool server or turn slot
                allowed = await self._caller(job)
                return RunResult(RunState.OK, job.task.prompts[0]) if allowed else shut_out(job)
            if isinstance(self.agents, _HasToolServers):
                await self.agents.ready()
            async with self.services.turn_slots, deadline(clock, clock.now() + job.task.timeout):
                return await self._ask(job, run)
        except JobDeleted:
            return RunResult(RunState.SKIPPED, texts.deleted(job))
        except TimeoutError:
            log.error("job:%s: stopped after %g s", job.id, job.task.timeout)
            return await self._failed(job, texts.timed_out(job.task.timeout), passing=True)
        except CapReached as error:
            log.warning("job:%s: %s", job.id, error)
            if await self._is_reminder(job):  # its own text costs nothing
                return await self._failed(job, deferred(partial(failure, error)), passing=True)
            return RunResult(RunState.SKIPPED, f"{error}.", cap=error.gauge)
        except Exception as error:
            expected = isinstance(error, EXPECTED_FAILURES)
            log.error("job:%s: failed: %r", job.id, error, exc_info=not expected)
            outage = isinstance(error, ProviderError) and error.fault is Fault.UNAVAILABLE
            result = await self._failed(job, deferred(partial(failure, error)), passing=outage)
            if isinstance(error, ProviderError) and error.fault is not Fault.EMPTY:
                return replace(result, reason=mask(error.summary, self.people.settings.secrets()))
            return result

    async def call_of(self, job: Job, run: JobRun | None) -> TriggerCall | None:
        if not (run and job.when.trigger):
            return None
        read = partial(self.services.store.jobs.call_of, run.id)
        return await retry_until_stored(read, self.services.clock)

    async def _failed(self, job: Job, reason: str, *, passing: bool) -> RunResult:
        unanswered = await self._is_reminder(job)
        return RunResult(RunState.FAILED, reason, unanswered=unanswered, passing=passing)

    async def _is_reminder(self, job: Job) -> bool:
        """Whether, for all that is known, the model only puts the job's prompt into other words."""
        if not job.maker or job.task.persistent:
            return False
        does_more = partial(self.services.store.jobs.does_more_than_remind, job.id)
        return not await retry_until_stored(does_more, self.services.clock)

    async def _caller(self, job: Job) -> Caller | None:
        """None if the job's maker may no longer use the bot."""
        if not job.maker:  # a configured job, which only an admin can have written
            # Strangers may write a trigger's payload, so its run does not get an admin's tools.
            return Caller(job.session_id, admin=not job.when.trigger, zone=ZoneInfo(job.when.zone))
        caller = self.people.caller(job.session_id, job.maker, job.task.in_group)
        allowed = partial(self.people.still_allowed, caller)
        return caller if await retry_until_stored(allowed, self.services.clock) else None

    async def _ask(self, job: Job, run: JobRun | None) -> RunResult:
        services, task, zone = self.services, job.task, ZoneInfo(job.when.zone)
        store, name = services.store.jobs, f"job:{job.id}"
        if not (caller := await self._caller(job)):
            return shut_out(job)

        async def before_tools() -> None:
            if run and not await retry_until_stored(
                lambda: store.note_tools(run.id), services.clock
            ):
                raise JobDeleted(texts.deleted(job))
            steps.patience = PATIENCE  # work that has begun is worth the usual wait

        payer = Payer(job.session_id if job.maker else name, Purpose.JOB, job.maker)
        agent = await self._agent(job)
        steps = services.one_shot(
            agent, caller, name=name, payer=payer, zone=zone, before_tools=before_tools
        )
        ask = (
            partial(_ask_in_time, steps, services.clock)
            if await self._is_reminder(job)
            else steps.ask
        )
        if task.persistent:
            earlier = await retry_until_stored(lambda: store.history(job.id), services.clock)
            steps.history.replace_messages(earlier)
        prompts = [_preamble(job, run) + prompt for prompt in task.prompts]
        async with AsyncExitStack() as stack:
            if job.when.trigger:
                room, call = steps.limits.room(steps.limits.budget), await self.call_of(job, run)
                data = payload.shown(call, services.workspace(name), room)
                prompts[0] += f"\n\n{await stack.enter_async_context(data)}"
            answers = [await ask(prompt) for prompt in prompts]
        news = to_deliver(answers[-1])
        kept = _to_keep(job, steps.history.to_runtime_entries()) if task.persistent else None
        return RunResult(
            RunState.OK if news else RunState.SILENT, reply_text(news or answers[-1]), kept
        )

    async def _agent(self, job: Job) -> Agent:
        services, chat = self.services, job.session_id
        if job.maker and services.refresh:  # with the provider that /model chose
            stored = await retry_until_stored(lambda: services.store.load(chat), services.clock)
            setup = await services.refresh(chat, stored.state.provider)
            return await with_notes(setup, services, chat, job.maker)
        return self.agents[job.task.agent or self.people.settings.agent_of(chat)]


async def _ask_in_time(steps: OneShot, clock: Clock, prompt: str) -> Completion:
    """Give up early on a model that fails or stays mute, since a late reminder is of little use."""
    steps.patience = REMINDER_PATIENCE
    asking = asyncio.create_task(steps.ask(prompt))
    try:
        with suppress(TimeoutError):
            async with deadline(clock, clock.now() + LONGEST_MUTE):
                await asyncio.wait([asking])
        if not (asking.done() or steps.draft.parts or steps.usage):
            raise ProviderError(Fault.UNAVAILABLE, f"no text or call in {LONGEST_MUTE:g} s")
        return await asking
    finally:
        await cancel(asking)


def shut_out(job: Job) -> RunResult:
    return RunResult(RunState.SKIPPED, texts.shut_out(job))


def _preamble(job: Job, run: JobRun | None) -> str:
    """The text before a chat job's prompt. A configured prompt is sent as its admin wrote it."""
    if not job.maker:
        return ""
    due = f" for {texts.local(run.slot, ZoneInfo(job.when.zone))}" if run and run.slot else ""
    return DUE_NOW.format(due=due, quiet="" if job.runs_once else QUIET)


def _to_keep(job: Job, entries: Sequence[Entry]) -> list[Entry]:
    """What the next run of a persistent job sees."""
    turns = split_turns(entries)
    if job.maker:
        turns = turns[-WATCHED_RUNS:]
    # Signed reasoning would be invalid if the system prompt or tools change before the next run.
    return [without_bound_reasoning(entry) for entry in join_turns(turns)]
