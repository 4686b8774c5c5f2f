"""One run of a job: asking the model, with the rights of whoever made the job."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable
from zoneinfo import ZoneInfo

from bot.auth.people import People
from bot.jobs.silence import to_deliver
from bot.texts import failure
from bot.texts import jobs as texts
from bot.texts.narrator import reply_text
from runtime.agents.agent import Agent
from runtime.agents.loop import EXPECTED_FAILURES
from runtime.chats.services import Services
from runtime.context.view import join_turns, split_turns, without_bound_reasoning
from runtime.messages import Entry
from runtime.store.base import retry_until_stored
from runtime.store.jobs import Job, JobRun, RunState
from runtime.store.ledger import Payer, Purpose
from runtime.system.clock import deadline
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


@dataclass(frozen=True, slots=True)
class JobRunner:
    """Runs a job's prompts and returns the result. `JobScheduler` records and delivers it."""

    agents: Mapping[str, Agent]
    services: Services
    people: People

    async def perform(self, job: Job, run: JobRun | None = None) -> RunResult:
        """Run the job within its timeout. Without a `run`, its use of tools is not recorded."""
        clock = self.services.clock
        if isinstance(self.agents, _HasToolServers):
            await self.agents.ready()
        try:
            async with self.services.turn_slots, deadline(clock, clock.now() + job.task.timeout):
                return await self._ask(job, run)
        except JobDeleted:
            return RunResult(RunState.SKIPPED, texts.deleted(job))
        except TimeoutError:
            log.error("job:%s: stopped after %g s", job.id, job.task.timeout)
            return RunResult(RunState.FAILED, texts.timed_out(job.task.timeout))
        except Exception as error:
            expected = isinstance(error, EXPECTED_FAILURES)
            log.error("job:%s: failed: %r", job.id, error, exc_info=not expected)
            return RunResult(RunState.FAILED, failure(error))

    async def _ask(self, job: Job, run: JobRun | None) -> RunResult:
        services, task, zone = self.services, job.task, ZoneInfo(job.when.zone)
        store, name = services.store.jobs, f"job:{job.id}"
        if job.maker:
            caller = self.people.caller(job.session_id, job.maker, task.in_group)
            if not await retry_until_stored(
                lambda: self.people.still_allowed(caller), services.clock
            ):
                return RunResult(RunState.SKIPPED, texts.shut_out(job))
        else:  # a configured job, which only an admin can have written
            caller = Caller(job.session_id, admin=True, zone=zone)

        async def before_tools() -> None:
            if run and not await retry_until_stored(
                lambda: store.note_tools(run.id), services.clock
            ):
                raise JobDeleted(texts.deleted(job))

        payer = Payer(job.session_id if job.maker else name, Purpose.JOB, job.maker)
        agent = await self._agent(job)
        steps = services.one_shot(
            agent, caller, name=name, payer=payer, zone=zone, before_tools=before_tools
        )
        if task.persistent:
            earlier = await retry_until_stored(lambda: store.history(job.id), services.clock)
            steps.history.replace_messages(earlier)
        answers = [await steps.ask(_preamble(job, run) + prompt) for prompt in task.prompts]
        news = to_deliver(answers[-1])
        kept = _to_keep(job, steps.history.to_runtime_entries()) if task.persistent else None
        return RunResult(
            RunState.OK if news else RunState.SILENT, reply_text(news or answers[-1]), kept
        )

    async def _agent(self, job: Job) -> Agent:
        services, chat = self.services, job.session_id
        if job.maker and services.refresh:  # with the provider that /model chose
            stored = await retry_until_stored(lambda: services.store.load(chat), services.clock)
            return (await services.refresh(chat, stored.state.provider)).agent
        return self.agents[job.task.agent or self.people.settings.agent_of(chat)]


def _preamble(job: Job, run: JobRun | None) -> str:
    """The text before a chat job's prompt. A configured prompt is sent as its admin wrote it."""
    if not job.maker:
        return ""
    due = f" for {texts.local(run.slot, ZoneInfo(job.when.zone))}" if run and run.slot else ""
    return DUE_NOW.format(due=due, quiet=QUIET if job.when.cron else "")


def _to_keep(job: Job, entries: Sequence[Entry]) -> list[Entry]:
    """What the next run of a persistent job sees."""
    turns = split_turns(entries)
    if job.maker:
        turns = turns[-WATCHED_RUNS:]
    # Signed reasoning would be invalid if the system prompt or tools change before the next run.
    return [without_bound_reasoning(entry) for entry in join_turns(turns)]
