"""A stored job's slots: which come next, and what to do about those that have passed."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSimError

from bot.config.jobs import JobSettings
from runtime.store.jobs import Claim, Job

MOST_MISSED = 10  # recorded for one outage, which must not flush the run history


class Unschedulable(Exception):
    """A job's times cannot be worked out: they lie outside the calendar, or its zone is unknown."""


def slots_after(job: Job, moment: float) -> Iterator[float]:
    """Raises `Unschedulable`."""
    from bot.jobs.schedule import JobSchedule  # a daemon with no jobs does without APScheduler

    when = job.when
    if when.trigger:
        return
    try:
        at = None if when.at is None else datetime.fromtimestamp(when.at, UTC)
        keys = JobSettings.model_construct(
            cron=when.cron, every=when.every, at=at, rrule=when.rrule
        )
        yield from JobSchedule(keys, ZoneInfo(when.zone), job.since).all_after(moment)
    except (ArithmeticError, ValueError, OSError, LookupError, CronSimError) as error:
        raise Unschedulable(str(error)) from error


def next_slot(job: Job, moment: float) -> float | None:
    return next(slots_after(job, moment), None)


def is_in_time(job: Job, slot: float, now: float) -> bool:
    return job.when.trigger or job.task.catch_up is None or now - slot <= job.task.catch_up


def claim_of(job: Job, now: float) -> Claim:
    """Of the slots from `job.next_at` up to now, only the newest can run."""
    first = job.next_at or now

    def passed(after: float) -> Iterator[float]:
        return takewhile(lambda slot: slot <= now, slots_after(job, after))

    slots = [first, *islice(passed(first), MOST_MISSED)]
    newest = slots[-1]
    if len(slots) > MOST_MISSED:  # there may be millions, so find the newest by halving
        after = now
        while after - newest > 0.001:
            middle = (newest + after) / 2
            if (slot := next(passed(middle), None)) is None:
                after = middle
            else:
                newest = slot
    run = newest if is_in_time(job, newest, now) else None
    missed = [slot for slot in slots if slot != run][:MOST_MISSED]
    return Claim(job, run, missed, next_slot(job, newest))
