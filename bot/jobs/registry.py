"""Which jobs there are, and who may change them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from unicodedata import normalize

from bot.config.fields import suggestion
from bot.config.jobs import CATCH_UP, TIMEOUT, JobSettings
from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.jobs.slots import Unschedulable, next_slot, slots_after
from bot.texts import jobs as texts
from runtime.store.base import Store, retry_until_stored
from runtime.store.jobs import Job, JobRun, JobTask, JobTiming
from runtime.system.clock import Clock
from runtime.tools.base import Caller

log = logging.getLogger(__name__)

CHANGES = ("pause", "resume", "delete")
SHORTEST_GAP = 300  # seconds between two runs of a chat's job
_GAPS_CHECKED = 30
RECENT_RUNS = 10


class JobRefused(Exception):
    """A change to a job is refused. The text is shown to whoever asked for it."""


@dataclass(frozen=True, slots=True)
class JobListing:
    """A job as an admin sees it. Times are seconds since the epoch."""

    id: str
    chat: str
    maker: str  # empty for a configured job
    schedule: str
    timezone: str
    prompt: str
    paused: bool
    failures: int  # in a row
    next_run: float | None
    runs: tuple[JobRun, ...]  # newest first


def listed(job: Job, runs: Sequence[JobRun] = ()) -> JobListing:
    return JobListing(
        id=job.id,
        chat=job.session_id,
        maker=job.maker,
        schedule=texts.schedule(job.when),
        timezone=job.when.zone,
        prompt="\n".join(job.task.prompts),
        paused=job.paused,
        failures=job.failures,
        next_run=None if job.paused else job.next_at,
        runs=tuple(runs),
    )


def configured_job(keys: JobSettings, settings: Settings, now: float) -> Job:
    """The job that a `[[jobs]]` table describes, with none of its stored state."""
    zone = keys.timezone or settings.timezone
    at = keys.at.replace(tzinfo=keys.at.tzinfo or zone).timestamp() if keys.at else None
    task = JobTask(
        keys.prompts, keys.timeout, keys.catch_up, keys.agent, keys.history == "persistent"
    )
    job = Job(
        keys.name, keys.deliver_to, "", JobTiming(zone.key, keys.cron, keys.every, at), task, now
    )
    try:
        return replace(job, next_at=next_slot(job, now))
    except Unschedulable as error:
        log.error("job:%s: its times cannot be worked out, so it will not run: %s", job.id, error)
        return job


class JobRegistry(Configured):
    """Lists, adds and changes jobs for the tool, the commands and the gateway. It runs none."""

    def __init__(self, settings: Settings | Config, store: Store, clock: Clock) -> None:
        super().__init__(settings)
        self.clock = clock
        self.runs_here: Callable[[Job], bool] = lambda _: True  # `JobScheduler` sets it
        self._jobs = store.jobs

    def as_job(self, keys: JobSettings) -> Job:
        return configured_job(keys, self.settings, self.clock.now())

    async def all(self, session_id: str | None = None) -> list[Job]:
        """The configured jobs, whether or not a daemon has stored them, then the chats' own."""
        stored = {job.id: job for job in await self._jobs.all(session_id)}
        configured = [
            self.as_job(keys).following(stored.get(keys.name))
            for keys in self.settings.all_jobs
            if session_id in (None, keys.deliver_to)
        ]
        return [*configured, *(job for job in stored.values() if job.maker)]

    async def overview(self) -> list[JobListing]:
        runs = defaultdict[str, list[JobRun]](list)
        for run in await self._jobs.runs(RECENT_RUNS):
            runs[run.job].append(run)
        return [listed(job, runs[job.id]) for job in await self.all()]

    async def find(self, name: str) -> Job:
        """Raises `LookupError`. A chat's job is found with or without its "#"."""
        configured = {keys.name: keys for keys in self.settings.all_jobs}
        if keys := configured.get(normalize("NFC", name)):
            return self.as_job(keys).following(await self._jobs.get(keys.name))
        if job := await self._jobs.get(f"#{name.removeprefix('#')}"):
            return job
        raise LookupError(texts.no_such_job(name) + suggestion(name, configured))

    async def listing(self, caller: Caller) -> str:
        live = [job for job in await self.all(caller.session_id) if job.next_at is not None]
        return texts.listing(live, caller.zone)

    async def add(
        self, caller: Caller, prompt: str, when: JobTiming, *, watch: bool = False
    ) -> str:
        """Make a job for the caller's chat, and confirm it. Raises `JobRefused`."""
        now, most = self.clock.now(), self.settings.limits.jobs_per_chat
        if when.cron:
            task = JobTask((prompt,), TIMEOUT, CATCH_UP, persistent=watch, in_group=caller.in_group)
        else:  # a reminder is better late than never
            task = JobTask((prompt,), TIMEOUT, catch_up=None, in_group=caller.in_group)
        job = Job("", caller.session_id, caller.person, when, task, now)
        slots = list(islice(slots_after(job, now), _GAPS_CHECKED))
        if not slots:
            raise JobRefused(texts.in_the_past(now, caller.zone))
        if any(later - earlier < SHORTEST_GAP for earlier, later in pairwise(slots)):
            raise JobRefused(texts.too_often(SHORTEST_GAP))
        if not (made := await self._jobs.add(replace(job, next_at=slots[0]), most)):
            raise JobRefused(texts.too_many(most))
        # The store may have returned an identical job from a moment ago, whose time can have
        # passed.
        return texts.made(made, [*islice(slots_after(made, now), 3)] or slots)

    async def change(self, caller: Caller, action: str, name: str, *, anywhere: bool) -> str:
        """Raises `JobRefused`. With `anywhere`, an admin reaches the jobs of other chats too."""
        try:
            job = await self.find(name)
        except LookupError:
            job = None
        if not job or not (job.session_id == caller.session_id or (anywhere and caller.admin)):
            raise JobRefused(texts.no_such_job(name))
        if not caller.admin and caller.person != job.maker:
            raise JobRefused(texts.not_yours(job))
        if not self.runs_here(job):
            raise JobRefused(texts.runs_elsewhere(job))
        if action == "delete":
            if not job.maker:
                raise JobRefused(texts.is_configured(job))
            await retry_until_stored(lambda: self._jobs.delete(job.id), self.clock)
            return texts.deleted(job)
        if job.next_at is None:
            raise JobRefused(texts.is_over(job))
        if action == "pause":
            await retry_until_stored(lambda: self._jobs.pause(job.id), self.clock)
            return texts.paused(job)
        return texts.resumed(job, await self.resume(job), caller.zone)

    async def resume(self, job: Job) -> float:
        """Unpause the job, and return its next slot. Raises `JobRefused`.

        Slots that have passed are skipped, except for a one-off job's only slot.
        """
        now = self.clock.now()
        try:
            slot = next_slot(job, now)
        except Unschedulable:
            raise JobRefused(texts.unschedulable(job)) from None
        await retry_until_stored(lambda: self._jobs.resume(job.id, slot), self.clock)
        return slot or now
