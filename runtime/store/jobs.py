"""Jobs and their runs, as they are stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Protocol

from runtime.messages import Entry, Inbound, Outbound

PAUSE_AT = 10  # failures in a row, or refused messages
KEPT_CHARS = 2000  # of a run's answer
MOST_WAITING_CALLS = 100  # per job
KEYS_KEPT_FOR = 7 * 86_400  # seconds; GitHub can deliver an event again for three days


@dataclass(frozen=True, slots=True)
class JobTiming:
    """When a job runs: one of `cron`, `every`, `at`, `rrule` and `trigger`, in a time zone."""

    zone: str
    cron: str | None = None
    every: float | None = None
    at: float | None = None
    rrule: str | None = None
    trigger: bool = False  # it has no slots, and runs when it is called


@dataclass(frozen=True, slots=True)
class JobTask:
    """What a job does."""

    prompts: tuple[str, ...]
    timeout: float
    catch_up: float | None  # how late a missed slot may still run, in seconds; None: however late
    agent: str = ""  # empty: the chat's agent
    persistent: bool = False
    in_group: bool = False
    plain: bool = False  # the prompt is posted as it is, and no model is asked
    maker_name: str = ""  # for the mention in a group
    snoozes: int | None = None  # the run whose message this job repeats


@dataclass(frozen=True, slots=True)
class Job:
    """A scheduled job, from the configuration or from a chat. A slot is a time when it is due."""

    id: str  # a configured job's name, or "#" and a number
    session_id: str  # the chat that it delivers to
    maker: str  # the person who made the job; empty for a configured job
    when: JobTiming
    task: JobTask
    since: float  # where `every` counts from, and an `rrule` that has no start
    next_at: float | None = None  # the first slot that is not claimed
    paused: bool = False
    failures: int = 0  # in a row

    @property
    def runs_once(self) -> bool:
        return self.when.at is not None or self.task.catch_up is None

    @property
    def is_finished(self) -> bool:
        return self.next_at is None and not self.when.trigger

    def repeats(self, other: "Job") -> bool:
        """Whether both are the same request.

        The same delay gives a slightly later `at` each time.
        """
        mine, theirs = (
            (j.maker, j.task, j.paused, replace(j.when, at=None)) for j in (self, other)
        )
        apart = abs((self.when.at or 0) - (other.when.at or 0))
        return mine == theirs and apart <= min(30, abs(self.since - other.since) + 1)

    def following(self, old: "Job | None") -> "Job":
        """This configured job, with the state of its stored version `old` that is still valid."""
        if old is None:
            return self
        job = replace(self, since=old.since, next_at=old.next_at) if self.when == old.when else self
        edited = (self.session_id, self.when, self.task) != (old.session_id, old.when, old.task)
        if edited and old.failures >= PAUSE_AT:
            return job  # the edit may have fixed the failures
        return replace(job, paused=old.paused, failures=old.failures)


class RunState(StrEnum):
    RUNNING = "running"
    OK = "ok"
    SILENT = "silent"
    FAILED = "failed"
    INTERRUPTED = "interrupted"  # by a shutdown or a crash, and not tried again
    MISSED = "missed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class JobRun:
    """The record of one run of a job, or of a slot that was missed or skipped."""

    id: int
    job: str
    slot: float | None  # for a trigger, when it was called; None: it was started by hand
    started: float
    ended: float | None
    state: RunState
    text: str  # the start of its answer, or why there is none
    delivery: str  # "none", "pending", "delivered" or "refused"
    used_tools: bool
    restarts: int
    reason: str = ""  # the platform's words for refusing its message, or why the run failed


@dataclass(frozen=True, slots=True)
class Claim:
    """A job's slots that are due, as the scheduler hands them to `JobStore.claim`."""

    job: Job
    slot: float | None  # the slot to run, if any is recent enough
    missed: Sequence[float]
    next_at: float | None


@dataclass(frozen=True, slots=True)
class TriggerCall:
    """One call of a job's trigger. Its payload is kept until its run has ended."""

    job: str
    key: str  # the same when the caller repeats the call; empty if it gave none
    event: str  # GitHub's name for what happened
    payload: str


class CallVerdict(StrEnum):
    """What `JobStore.add_call` did. Only an accepted call is stored."""

    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    NO_JOB = "no job"
    PAUSED = "paused"
    TOO_FAST = "too fast"
    TOO_MANY = "too many"


@dataclass(frozen=True, slots=True)
class RunOutcome:
    """What the end of a run commits."""

    state: RunState
    text: str
    failures: int
    pause: bool = False
    post: Outbound | None = None
    context: Inbound | None = None
    notices: Sequence[Outbound] = ()
    history: Sequence[Entry] | None = None  # the job's new history; None keeps the old one


@dataclass(frozen=True, slots=True)
class RefusedDelivery:
    """A run whose message the platform would not take."""

    job: Job
    run: int
    reason: str
    in_a_row: int


class JobStore(Protocol):
    """The stored jobs and runs, as `Store.jobs`."""

    def watch(self, watcher: Callable[[], None]) -> None:
        """Have `watcher` called whenever a job, a call or a refusal may need attention."""

    async def configure(self, jobs: Sequence[Job], *, only: bool = True) -> None:
        """Store configured jobs and, with `only`, remove the others."""

    async def add(self, job: Job, most: int) -> Job | None:
        """Store a chat's job, or return its duplicate.

        None if the chat has `most` (0: no limit). A job that snoozes the same run as a waiting one
        takes its place.
        """

    async def update(self, job: Job, most: int, *, timing: bool) -> Job | None:
        """Store a chat's job's new task and, with `timing`, its new schedule and next slot.

        None if the job is gone, or if it had ended and the chat has `most` others.
        """

    async def get(self, job_id: str) -> Job | None: ...

    async def all(self, session_id: str | None = None) -> list[Job]: ...

    async def pause(self, job_id: str, notices: Sequence[Outbound] = ()) -> None: ...

    async def resume(self, job_id: str, not_before: float | None) -> None:
        """A paused job's next slot moves up to `not_before`."""

    async def delete(self, job_id: str) -> None: ...

    async def due(self, now: float, mine: Callable[[Job], bool]) -> tuple[list[Job], float | None]:
        """The jobs whose slot has come, and the next moment at which another's will."""

    async def claim(self, claim: Claim) -> JobRun | None:
        """Advance the next slot and begin a run, unless the job has changed or is still running."""

    async def begin(self, job_id: str) -> JobRun | None:
        """A run outside the schedule, unless the job is gone or still running."""

    async def add_call(self, call: TriggerCall, per_minute: int) -> CallVerdict:
        """Store a call, unless its job has had `per_minute` (0: no limit) in the last minute."""

    async def take_calls(self, mine: Callable[[Job], bool]) -> list[tuple[Job, JobRun]]:
        """Begin a run for the oldest waiting call of each job that is not running or paused."""

    async def call_of(self, run_id: int) -> TriggerCall | None: ...

    async def waiting_calls(self) -> dict[str, int]:
        """How many each job has, if it has any."""

    async def cut_off(self, mine: Callable[[Job], bool]) -> list[tuple[Job, JobRun]]:
        """The runs that an earlier process left unfinished, with their `restarts` raised by one."""

    async def note_tools(self, run_id: int) -> bool:
        """Record that the run may have side effects. False if its job was deleted."""

    async def finish(self, run_id: int, outcome: RunOutcome) -> JobRun | None:
        """Commit the run's outcome. If its job was deleted, post nothing and return None."""

    async def runs(self, newest: int) -> list[JobRun]:
        """The `newest` runs of each job, newest first."""

    async def runs_in(self, session_id: str) -> list[tuple[Job, JobRun]]:
        """The runs of a chat's own jobs that have posted something, the last to end first."""

    async def does_more_than_remind(self, job_id: str) -> bool:
        """Whether one of the job's recorded runs has called a tool or kept silent."""

    async def history(self, job_id: str) -> list[Entry]: ...

    async def refusals(self) -> list[RefusedDelivery]:
        """The refused deliveries that `settle` has not been called for."""

    async def settle(
        self, refusal: RefusedDelivery, notices: Sequence[Outbound], pause: bool
    ) -> None: ...
