"""When a job fires.

APScheduler's triggers do the arithmetic. Its scheduler is not used: it reads the system's time
rather than our clock, and at shutdown it cancels runs without awaiting them.
"""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.date import DateTrigger
from apscheduler.triggers.interval import IntervalTrigger
from cronsim import CronSim

from bot.config.jobs import JobSettings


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
    """The trigger for a job's `cron`, `every` or `at`. `slots_after` steps through it."""

    def __init__(self, job: JobSettings, zone: ZoneInfo, started: float) -> None:
        if job.cron:
            self._trigger = Cron(job.cron, zone)
        elif job.every:
            first = datetime.fromtimestamp(started + job.every, UTC)
            self._trigger = IntervalTrigger(seconds=job.every, start_date=first, timezone=UTC)
        else:
            self._trigger = DateTrigger(job.at, zone)

    def after(self, moment: float) -> float | None:
        """The first slot that is later than this moment."""
        later = datetime.fromtimestamp(moment, UTC) + timedelta(milliseconds=1)
        slot: datetime | None = self._trigger.get_next_fire_time(None, later)
        return slot.timestamp() if slot and slot >= later else None
