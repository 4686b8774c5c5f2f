"""Running jobs when they are due. The store is the queue: one task sleeps until its next slot."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.config.jobs import JobSettings
from bot.jobs.outcome import in_each_language, may_repeat, outcome_of
from bot.jobs.registry import JobRefused, JobRegistry
from bot.jobs.run import JobRunner, RunResult, shut_out
from bot.jobs.slots import claim_of
from bot.texts import jobs as texts
from channels.outbox.pacing import Pacer, Rate
from runtime.agents.spend import Gauge
from runtime.messages import Inbound
from runtime.store.base import retry_until_stored
from runtime.store.jobs import (
    PAUSE_AT,
    CallVerdict,
    Job,
    JobRun,
    RefusedDelivery,
    RunState,
    TriggerCall,
)
from runtime.system.clock import deadline
from runtime.system.masking import mask
from runtime.system.tasks import Supervisor, TaskSet
from runtime.system.trace import tracing

log = logging.getLogger(__name__)
T = TypeVar("T")

# Jobs that run at once; also half the turn slots at most, so that a burst leaves slots for people.
AT_ONCE = 32
# Faster than a platform takes their results, yet slow enough to leave the processor to people.
_STARTS = Rate(interval=1 / 50, burst=AT_ONCE)


class JobScheduler:
    """Claims the jobs that are due, has the runner run them, and records each outcome."""

    def __init__(
        self,
        registry: JobRegistry,
        runner: JobRunner,
        supervisor: Supervisor,
        submit: Callable[[Sequence[Inbound]], None],
        serves: Callable[[str], bool],
        *,
        configured: bool,
    ) -> None:
        """It runs the jobs of the chats that it `serves` and, if `configured`, those of the file.

        A console chat leaves the configured jobs to the daemon, which may be running beside it.
        `submit` queues a delivered answer as context for its chat.
        """
        self.runner = runner
        self._registry = registry
        self._supervisor = supervisor
        self._submit = submit
        self._serves = serves
        self._configured = configured
        self._store, self._clock = runner.services.store.jobs, runner.services.clock
        self._language_of = runner.people.language_of
        registry.runs_here = self._runs_here
        slots = registry.settings.limits.max_concurrent_turns or 2 * AT_ONCE
        self._run_slots = asyncio.Semaphore(min(AT_ONCE, max(1, slots // 2)))
        self._pacer = Pacer(self._clock, _STARTS)
        self._preparing = asyncio.Lock()
        self._recovered = False
        self._stop_scopes: dict[asyncio.Timeout, Job] = {}  # of the runs under way
        self._changed = asyncio.Event()
        self._store.watch(self._changed.set)
        self._runs = TaskSet("a job", expected=(LookupError,))  # `run_now` re-raises it

    def start(self) -> None:
        self._supervisor.start("scheduler", self._run_due_jobs)

    async def close(self) -> None:
        """Cancel the running jobs. The next start recovers their runs."""
        await self._supervisor.stop("scheduler")
        await self._runs.close()

    async def run_now(self, name: str) -> JobRun:
        """Run a job outside its schedule, and return once its answer is in the outbox.

        Raises `LookupError` if there is no such job, or if it cannot run here and now.
        """
        await self.refresh()
        job = await self._registry.find(name)
        if not self._runs_here(job):
            raise LookupError(texts.runs_elsewhere(job))
        return await asyncio.shield(self._runs.start(self._run_by_hand(job)))

    async def run(self, job: JobSettings) -> None:
        """Like `run_now`, for a job that need not be in the configuration."""
        stored = self._registry.as_job(job)
        if not await self._store.get(job.name):
            await self._store.configure([stored], only=False)
            await self._store.pause(job.name)
        await self._run_by_hand(stored)

    async def accept(self, call: TriggerCall, per_minute: int) -> CallVerdict:
        """Store a trigger's call, which runs after the job's earlier ones. Raises `StoreError`."""
        verdict = await self._store.add_call(call, per_minute)
        if verdict is CallVerdict.NO_JOB:  # a start or a reload is only about to store it
            await self.refresh()
            verdict = await self._store.add_call(call, per_minute)
        return verdict

    def stop_runs_of(self, maker: str) -> None:
        """End the runs under way of someone who has lost access."""
        for scope, job in self._stop_scopes.items():
            if job.maker == maker and not scope.expired():
                scope.reschedule(0)

    def _runs_here(self, job: Job) -> bool:
        return self._serves(job.session_id) if job.maker else self._configured

    @property
    def _admins(self) -> list[str]:
        return list(filter(self._serves, self.runner.people.admin_chats))

    async def refresh(self) -> None:
        """Store the configured jobs and, the first time, take up the runs that were cut off."""
        async with self._preparing:
            if self._configured:
                jobs = [self._registry.as_job(keys) for keys in self._registry.settings.all_jobs]
                await self._retry_stored(self._store.configure, jobs)
            if not self._recovered:
                for job, run in await self._retry_stored(self._store.cut_off, self._runs_here):
                    self._runs.start(self._recover(job, run))
                self._recovered = True

    async def _recover(self, job: Job, run: JobRun) -> None:
        removed = not job.maker and all(
            keys.name != job.id for keys in self._registry.settings.all_jobs
        )
        if removed:
            await self._retry_stored(self._store.delete, job.id)
        elif may_repeat(job, run, self._clock.now()):
            await self._run(job, run)
        else:
            await self._finish(job, run, RunResult(RunState.INTERRUPTED, texts.CUT_OFF))

    async def _run_due_jobs(self) -> None:
        await self.refresh()
        if self._configured:
            await self._warn_of_past_times()
        while True:
            self._changed.clear()
            for refusal in await self._retry_stored(self._store.refusals):
                await self._handle_refused_delivery(refusal)
            if any(keys.trigger for keys in self._registry.settings.jobs):
                for job, run in await self._retry_stored(self._store.take_calls, self._runs_here):
                    self._runs.start(self._run(job, run))
            due, wake = await self._retry_stored(
                self._store.due, self._clock.now(), self._runs_here
            )
            if due:
                await asyncio.gather(*map(self._claim, due))  # in one commit
                continue
            with suppress(TimeoutError):
                async with deadline(self._clock, wake) if wake else nullcontext():
                    await self._changed.wait()

    async def _warn_of_past_times(self) -> None:
        for keys in self._registry.settings.all_jobs:
            job = (
                await self._retry_stored(self._store.get, keys.name)
                if keys.at or keys.rrule
                else None
            )
            if job and job.next_at is None:
                log.warning("%s: its time has passed, so it will not run", keys.session_id)

    async def _claim(self, job: Job) -> None:
        try:
            claiming = partial(claim_of, job, self._clock.now())
            claim = await asyncio.to_thread(claiming) if job.when.rrule else claiming()
        except Exception:  # such as a zone that this machine lacks; the other jobs must go on
            log.exception("job:%s: its schedule cannot be worked out, so it is paused", job.id)
            chats = dict.fromkeys([job.session_id, *self._admins] if job.maker else self._admins)
            notices = in_each_language(chats, partial(texts.unschedulable, job), self._language_of)
            await self._retry_stored(self._store.pause, job.id, notices)
            return
        if claim.missed:
            log.warning("job:%s: missed %d of its slots", job.id, len(claim.missed))
        if run := await self._retry_stored(self._store.claim, claim):
            self._runs.start(self._run(job, run))

    async def _run_by_hand(self, job: Job) -> JobRun:
        if not (run := await self._retry_stored(self._store.begin, job.id)):
            raise LookupError(texts.is_running(job))
        if not (ended := await self._run(job, run)):
            raise LookupError(texts.deleted(job))
        if job.failures >= PAUSE_AT and ended.state in (RunState.OK, RunState.SILENT):
            with suppress(JobRefused):
                await self._registry.resume(job)  # what paused it has been mended
        return ended

    async def _run(self, job: Job, run: JobRun) -> JobRun | None:
        with tracing(f"job:{job.id}", secrets.token_hex(8)):
            result = await self._perform(job, run)
            if result.cap:
                await self._tell_of_cap(job, result.cap)
            return await self._finish(job, run, result)

    async def _perform(self, job: Job, run: JobRun) -> RunResult:
        scope = asyncio.timeout(None)  # `stop_runs_of` makes it expire
        self._stop_scopes[scope] = job
        try:
            async with scope, nullcontext() if job.task.plain else self._run_slots:
                await self._pacer.wait(0, _STARTS)
                return await self.runner.perform(job, run)
        except TimeoutError:
            return shut_out(job)
        finally:
            del self._stop_scopes[scope]

    async def _tell_of_cap(self, job: Job, cap: Gauge) -> None:
        """Once until the cap resets, however many runs it skips."""
        posts = in_each_language(
            [job.session_id], partial(texts.capped, job, cap), self._language_of
        )
        outbox = self.runner.services.outbox
        await outbox.post_once(f"jobs:capped:{job.id}", str(cap.resets_at.date()), posts)

    async def _finish(self, job: Job, run: JobRun, result: RunResult) -> JobRun | None:
        log.info("job:%s: %s, for %s", job.id, result.state, job.session_id)
        if call := await self.runner.call_of(job, run):
            result = replace(result, payload=call.payload)
        outcome = outcome_of(
            job, run, result, self._admins, self._clock.now(), language_of=self._language_of
        )
        if context := outcome.context:
            chat = self.runner.people.session_of(context.session_id)
            outcome = replace(outcome, context=replace(context, session_id=chat))
        ended = await self._retry_stored(self._store.finish, run.id, outcome)
        self._changed.set()  # a call may be waiting for this run's end
        if ended and outcome.context:
            self._submit([outcome.context])
        return ended

    async def _handle_refused_delivery(self, refusal: RefusedDelivery) -> None:
        """Record it. The admins are told of the first refusal in a row, and of the pause."""
        job, reason = refusal.job, refusal.reason
        if not self._runs_here(job):
            return
        reason = mask(reason, self._registry.settings.secrets(), "…")
        pause = refusal.in_a_row >= PAUSE_AT and not job.paused
        chats = self._admins if pause or refusal.in_a_row == 1 else []
        word = partial(texts.undelivered, job, reason, pause)
        notices = in_each_language(chats, word, self._language_of)
        await self._retry_stored(self._store.settle, refusal, notices, pause)

    async def _retry_stored(self, operation: Callable[..., Awaitable[T]], *arguments: object) -> T:
        return await retry_until_stored(partial(operation, *arguments), self._clock)
