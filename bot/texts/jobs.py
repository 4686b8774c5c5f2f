"""Jobs and time zones."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.texts.forms import counted, glimpse, moment
from runtime.store.jobs import Job, JobTiming

USAGE = "/jobs lists this chat's jobs. To change one: /jobs pause, resume or delete, and its id."
NONE = "Nothing is scheduled in this chat. Ask me, as in “remind me every weekday at 8”."
CUT_OFF = "A restart cut it off, and it was not run again."
_ZONE_USAGE = "Name a zone or a large city, as in /tz Europe/Lisbon or /tz new york."


def local(at: float, zone: tzinfo | str) -> str:
    """A time as text. It never raises: one job's impossible time must not break the whole list."""
    try:
        zone = ZoneInfo(zone) if isinstance(zone, str) else zone
        return f"{datetime.fromtimestamp(at, zone):%a} {moment(at, zone)}"
    except (OverflowError, ValueError, OSError, ZoneInfoNotFoundError):
        return "a time that cannot be worked out"


def span(seconds: float) -> str:
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "m")):
        if seconds % size == 0:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.10g}s"


def schedule(when: JobTiming) -> str:
    if when.every:
        return f"every {span(when.every)}"
    what = f"cron {when.cron}" if when.at is None else f"at {local(when.at, when.zone)}"
    return f"{what} ({when.zone})"


def listing(jobs: Sequence[Job], zone: tzinfo) -> str:
    def line(job: Job) -> str:
        # A configured prompt is the admin's, and not for every member to read.
        what = glimpse(job.task.prompts[0]) if job.maker else "(from the configuration)"
        state = "paused" if job.paused else f"next: {local(job.next_at or 0, zone)}"
        failing = f"; {counted(job.failures, 'failure')} in a row" if job.failures else ""
        return f"{job.id} {what}\n{schedule(job.when)}; {state}{failing}"

    return "\n\n".join([*map(line, jobs), f"Next runs are in {zone} time."]) if jobs else NONE


def made(job: Job, slots: Sequence[float]) -> str:
    times = "; ".join(local(slot, ZoneInfo(job.when.zone)) for slot in slots)
    runs = "Next runs" if job.when.cron else "It runs once"
    return f"Scheduled as {job.id}. {runs}: {times} ({job.when.zone}; /tz sets the time zone)."


def in_the_past(now: float, zone: tzinfo) -> str:
    return f"That time has passed. It is now {local(now, zone)} ({zone})."


def too_often(gap: int) -> str:
    return f"That is too often: a job's runs must be at least {gap // 60} minutes apart."


def too_many(most: int) -> str:
    return f"This chat has its limit of {counted(most, 'job')}. Delete one first."


def no_such_job(name: str) -> str:
    return f"There is no job {glimpse(name)}."


def not_yours(job: Job) -> str:
    return f"Only {'its maker or ' if job.maker else ''}an admin can change the job {job.id}."


def runs_elsewhere(job: Job) -> str:
    owner = f"the process that serves {job.session_id}" if job.maker else "the daemon"
    return f"The job {job.id} is run by {owner}, not by this one."


def is_configured(job: Job) -> str:
    return f"The job {job.id} is in the configuration. Remove it there, or pause it here."


def is_over(job: Job) -> str:
    return f"The job {job.id} has no runs left."


def is_running(job: Job) -> str:
    return f"The job {job.id} is running already."


def deleted(job: Job) -> str:
    return f"The job {job.id} is deleted."


def paused(job: Job) -> str:
    return f"The job {job.id} is paused. /jobs resume {job.id} starts it again."


def resumed(job: Job, slot: float, zone: tzinfo) -> str:
    return f"The job {job.id} is on. Next run: {local(slot, zone)} ({zone})."


def timed_out(seconds: float) -> str:
    return f"It took longer than {span(seconds)} and was stopped."


def shut_out(job: Job) -> str:
    return f"Its maker {job.maker} may no longer use this bot."


def _pausing(told: str, job: Job, pause: bool) -> str:
    return f"{told}\n{paused(job)}" if pause else told


def unschedulable(job: Job) -> str:
    return (
        f"⚠️ The job {job.id}, for {job.session_id}, is paused: its times cannot be worked out "
        f"from its schedule, {schedule(job.when)}. Delete it, and make it again."
    )


def not_run(job: Job, reason: str, pause: bool) -> str:
    return _pausing(f"⚠️ The job {job.id}, for {job.session_id}, was not run. {reason}", job, pause)


def failed(job: Job, reason: str, pause: bool) -> str:
    """The notice quotes the prompt, so that a reminder arrives even when no model answers."""
    prompt = f"\nIt was: {job.task.prompts[0]}" if job.maker else ""
    return _pausing(f"⚠️ The scheduled job {job.id} failed. {reason}{prompt}", job, pause)


def keeps_failing(job: Job, times: int, reason: str, pause: bool) -> str:
    told = f"⚠️ The job {job.id}, for {job.session_id}, has failed {times} times in a row. {reason}"
    return _pausing(told, job, pause)


def undelivered(job: Job, reason: str, pause: bool) -> str:
    told = f"⚠️ The job {job.id} ran, but {job.session_id} did not take its message: {reason}"
    return _pausing(told, job, pause)


def your_zone(zone: tzinfo, now: float) -> str:
    return f"Your time zone is {zone}, where it is {local(now, zone)}. {_ZONE_USAGE}"


def zone_set(zone: tzinfo, now: float) -> str:
    return (
        f"Your time zone is now {zone}, where it is {local(now, zone)}. "
        "Jobs that you made earlier keep their times."
    )


def unknown_zone(words: str, hint: str) -> str:
    return f"I know no time zone called {glimpse(words)}.{hint} {_ZONE_USAGE}"
