"""When a job fires.

APScheduler's triggers do the arithmetic. Its scheduler is not used: it reads the system's time
rather than our clock, and at shutdown it cancels runs without awaiting them.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger
from cronsim import CronSim

from bot.config.jobs import JobSettings
from runtime.system.recurrence.start import read_anchored
from runtime.system.recurrence.times import times_after


class Cron(BaseTrigger):  # type: ignore[misc]  # APScheduler ships no types
    """A trigger with standard cron semantics.

    APScheduler's own trigger counts weekdays from Monday, requires both the day and the weekday to
    match, and doubles or skips runs when the clocks change.
    """

    def __init__(self, expression: str, zone: ZoneInfo) -> None:
        self._expression = expression
        self._zone = zone

    def get_next_fire_time(self, previous: datetime | None, now: datetime) -> datetime | None:
        after = (previous or now).astimezone(UTC)
        times = (t.astimezone(UTC) for t in CronSim(self._expression, after.astimezone(self._zone)))
        return next((time for time in times if time > after), None)


class JobSchedule:
    """The slots of a job's `cron`, `every`, `at` or `rrule`, for `slots_after`."""

    def __init__(self, job: JobSettings, zone: ZoneInfo, started: float) -> None:
        self.all_after: Callable[[float], Iterator[float]]
        if job.rrule:
            self.all_after = partial(times_after, read_anchored(job.rrule, zone, started), zone)
        else:
            self.all_after = partial(_fire_times, _trigger(job, zone, started))

    def after(self, moment: float) -> float | None:
        """The first slot that is later than this moment."""
        return next(self.all_after(moment), None)


def _trigger(job: JobSettings, zone: ZoneInfo, started: float) -> BaseTrigger:
    if job.cron:
        return Cron(job.cron, zone)
    if job.every:
        first = datetime.fromtimestamp(started + job.every, UTC)
        return IntervalTrigger(seconds=job.every, start_date=first, timezone=UTC)
    return DateTrigger(job.at, zone)


def _fire_times(trigger: BaseTrigger, moment: float) -> Iterator[float]:
    while True:
        later = datetime.fromtimestamp(moment, UTC) + timedelta(milliseconds=1)
        slot: datetime | None = trigger.get_next_fire_time(None, later)
        if not slot or slot < later:
            return
        yield (moment := slot.timestamp())
