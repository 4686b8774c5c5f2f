"""Which jobs there are, and who may change them."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import islice, pairwise
from unicodedata import normalize

from bot.auth.people import People
from bot.config.fields import suggestion
from bot.config.jobs import CATCH_UP, TIMEOUT, JobSettings
from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.jobs.slots import Unschedulable, next_slot, slots_after
from bot.jobs.states import JobState, state_of, why_orphaned
from bot.jobs.timing import FURTHEST
from bot.texts import jobs as texts
from runtime.store.base import Store, retry_until_stored
from runtime.store.jobs import Job, JobRun, JobTask, JobTiming
from runtime.system.clock import Clock
from runtime.system.masking import mask
from runtime.system.recurrence.text import parse_rule
from runtime.tools.base import Caller

log = logging.getLogger(__name__)

CHANGES = ("pause", "resume", "delete")
SHORTEST_GAP = 300  # seconds between two runs of a chat's job
_GAPS_CHECKED = 30
_RUNS_COUNTED = 400  # of a rule that ends, for its confirmation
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
    description: str = ""  # the schedule in words
    state: JobState = JobState.ACTIVE
    state_reason: str = ""  # why it is orphaned
    waiting_calls: int = 0  # of its trigger


def listed(
    job: Job, runs: Sequence[JobRun] = (), orphaned_by: str = "", waiting: int = 0
) -> JobListing:
    return JobListing(
        id=job.id,
        chat=job.session_id,
        maker=job.maker,
        schedule=texts.schedule(job.when),
        timezone=job.when.zone,
        prompt="\n".join(job.task.prompts),
        paused=job.paused,
        failures=job.failures,
        next_run=None if job.paused or orphaned_by else job.next_at,
        runs=tuple(runs),
        description=texts.route(job, waiting) if job.when.trigger else texts.described(job),
        state=state_of(job, orphaned=bool(orphaned_by)),
        state_reason=orphaned_by,
        waiting_calls=waiting,
    )


def configured_job(keys: JobSettings, settings: Settings, now: float) -> Job:
    """The job that a `[[jobs]]` table describes, with none of its stored state."""
    zone = keys.timezone or settings.timezone
    at = keys.at.replace(tzinfo=keys.at.tzinfo or zone).timestamp() if keys.at else None
    task = JobTask(
        keys.prompts, keys.timeout, keys.catch_up, keys.agent, keys.history == "persistent"
    )
    own_zone = keys.rrule and parse_rule(keys.rrule).zone
    when = JobTiming(
        own_zone or zone.key, keys.cron, keys.every, at, keys.rrule, bool(keys.trigger)
    )
    job = Job(keys.name, keys.deliver_to, "", when, task, now)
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

    async def overview(self, people: People | None = None) -> list[JobListing]:
        """It takes `people` to tell which jobs are orphaned."""
        runs, secrets = defaultdict[str, list[JobRun]](list), [*self.settings.secrets()]
        for run in await self._jobs.runs(RECENT_RUNS):
            runs[run.job].append(replace(run, reason=mask(run.reason, secrets)))
        waiting = Counter(await self._jobs.waiting_calls())
        return [
            listed(
                job,
                runs[job.id],
                await why_orphaned(job, people) if people else "",
                waiting[job.id],
            )
            for job in await self.all()
        ]

    async def find(self, name: str) -> Job:
        """Raises `LookupError`. A chat's job is found with or without its "#"."""
        configured = {keys.name: keys for keys in self.settings.all_jobs}
        if keys := configured.get(normalize("NFC", name)):
            return self.as_job(keys).following(await self._jobs.get(keys.name))
        if job := await self._jobs.get(f"#{name.removeprefix('#')}"):
            return job
        raise LookupError(texts.no_such_job(name) + suggestion(name, configured))

    async def listing(self, caller: Caller, *, exact: bool = False) -> str:
        live = [job for job in await self.all(caller.session_id) if not job.is_finished]
        return texts.listing(live, caller.zone, now=self.clock.now(), exact=exact)

    async def add(
        self,
        caller: Caller,
        prompt: str,
        when: JobTiming,
        *,
        watch: bool = False,
        plain: bool = False,
    ) -> str:
        """Make a job for the caller's chat, and confirm it. Raises `JobRefused`."""
        now = self.clock.now()
        task = JobTask(
            (prompt,), TIMEOUT, CATCH_UP, in_group=caller.in_group, maker_name=caller.name
        )
        job = Job("", caller.session_id, caller.person, when, task, now)
        job, slots = await asyncio.to_thread(_planned, job, caller.zone)
        made = await self.store_new(_of_kind(job, watch, plain))
        if made.when != when:  # an identical job from a moment ago, whose time can have passed
            slots = [*islice(slots_after(made, now), 1)] or slots
        return _with_end(texts.made(made, slots, zone=caller.zone), made, slots, caller.zone)

    async def store_new(self, job: Job) -> Job:
        """The job with its id, or its duplicate. Raises `JobRefused`."""
        most = self.settings.limits.jobs_per_chat
        if not (made := await retry_until_stored(lambda: self._jobs.add(job, most), self.clock)):
            raise JobRefused(texts.too_many(most))
        return made

    async def update(
        self,
        caller: Caller,
        old: Job,
        prompt: str = "",
        when: JobTiming | None = None,
        *,
        watch: bool | None = None,
        plain: bool | None = None,
    ) -> str:
        """Change what is given of a `changeable` job, and confirm it. Raises `JobRefused`."""
        now, most = self.clock.now(), self.settings.limits.jobs_per_chat
        # An edited job is no longer a snooze, which its reminder's buttons would replace.
        prompts = (prompt,) if prompt else old.task.prompts
        job = replace(old, task=replace(old.task, prompts=prompts, snoozes=None))
        if when:
            job = replace(job, when=when, since=now)
            job, slots = await asyncio.to_thread(_planned, job, caller.zone)
        elif job.next_at is None:
            raise JobRefused(f"{texts.is_over(job)} Give it a new time.")
        else:
            slots = await asyncio.to_thread(_coming, job, now) or [job.next_at]
        job = _of_kind(job, watch, plain)
        if not (stored := await self._jobs.update(job, most, timing=bool(when))):
            gone = not await self._jobs.get(job.id)
            raise JobRefused(texts.no_such_job(job.id) if gone else texts.too_many(most))
        return _with_end(texts.updated(old, stored, slots, caller.zone), stored, slots, caller.zone)

    async def changeable(self, caller: Caller, name: str) -> Job:
        """A job that was made in the caller's chat, and that they may edit. Raises `JobRefused`."""
        job = await self._within_reach(caller, name, anywhere=False)
        if not job.maker:
            raise JobRefused(texts.is_configured(job))
        return job

    async def _within_reach(self, caller: Caller, name: str, *, anywhere: bool) -> Job:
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
        return job

    async def change(self, caller: Caller, action: str, name: str, *, anywhere: bool) -> str:
        """Raises `JobRefused`. With `anywhere`, an admin reaches the jobs of other chats too."""
        job = await self._within_reach(caller, name, anywhere=anywhere)
        if action == "delete":
            if not job.maker:
                raise JobRefused(texts.is_configured(job))
            await retry_until_stored(lambda: self._jobs.delete(job.id), self.clock)
            return texts.deleted(job)
        if job.is_finished:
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
        if slot is None and not (job.runs_once or job.when.trigger):  # its rule has ended meanwhile
            raise JobRefused(texts.is_over(job))
        return slot or now


def _coming(job: Job, now: float) -> list[float]:
    return [*islice(slots_after(job, now), _RUNS_COUNTED if job.when.rrule else _GAPS_CHECKED)]


def _planned(job: Job, zone: tzinfo) -> tuple[Job, list[float]]:
    """A chat's job with its first slot, and its slots from there. Raises `JobRefused`."""
    now = job.since
    if not (slots := _coming(job, now)):
        raise JobRefused(texts.in_the_past(now, zone))
    if any(later - earlier < SHORTEST_GAP for earlier, later in pairwise(slots)):
        raise JobRefused(texts.too_often(SHORTEST_GAP))
    if job.when.rrule and slots[0] - now > FURTHEST.total_seconds():
        raise JobRefused(texts.too_far(slots[0], zone))
    # A reminder that comes only once is better late than never.
    task = replace(job.task, catch_up=None if len(slots) == 1 else CATCH_UP)
    return replace(job, task=task, next_at=slots[0]), slots


def _of_kind(job: Job, watch: bool | None, plain: bool | None) -> Job:
    """None leaves a flag as it is. A job that watches needs the model, and more than one run."""
    task = job.task
    watch = (task.persistent and not plain if watch is None else watch) and not job.runs_once
    plain = (task.plain if plain is None else plain) and not watch
    return replace(job, task=replace(task, persistent=watch, plain=plain))


def _with_end(told: str, job: Job, slots: Sequence[float], zone: tzinfo) -> str:
    ends = job.when.rrule and not job.runs_once and len(slots) < _RUNS_COUNTED
    return f"{told} {texts.ends(slots, zone)}" if ends else told
