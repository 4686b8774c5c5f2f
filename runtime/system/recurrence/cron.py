"""A cron line as rules, so that one wording serves both notations. cronsim works out its runs."""

from dataclasses import replace
from datetime import date, datetime, time

from cronsim import CronSim

from runtime.system.recurrence.rule import WORKING_DAYS, Frequency, Rule


def cron_rules(expression: str) -> list[Rule]:
    """Anchored rules, with the same times of day, whose days together are the line's."""
    start = datetime.combine(date(2000, 1, 1), time())
    cron = CronSim(expression, start)
    monthly = Rule(
        Frequency.MONTHLY,
        bymonth=tuple(sorted(cron.months)) if len(cron.months) < 12 else (),
        byhour=tuple(sorted(cron.hours)),
        byminute=tuple(sorted(cron.minutes)),
        start=start,
    )
    byday = tuple(sorted({*map(_weekday, cron.weekdays)}))
    numbered = any(which for _, which in byday)
    weekly = replace(monthly, freq=Frequency.MONTHLY if numbered else Frequency.WEEKLY, byday=byday)
    any_date = cron.days >= {*range(1, 32)}
    any_weekday = {*byday} >= {(weekday, 0) for weekday in range(7)}
    if (any_date and any_weekday) or (not cron.day_and and (any_date or any_weekday)):
        return [replace(monthly, freq=Frequency.DAILY)]
    if any_date:
        return [weekly]
    rules = []
    if dates := sorted(-1 if day == cron.LAST else day for day in cron.days - {cron.LAST_WEEKDAY}):
        only_on = byday if cron.day_and and not any_weekday else ()
        rules.append(replace(monthly, bymonthday=tuple(dates), byday=only_on))
    if cron.LAST_WEEKDAY in cron.days:
        last_days_times = range(-len(cron.hours) * len(cron.minutes), 0)
        rules.append(replace(monthly, byday=WORKING_DAYS, bysetpos=tuple(last_days_times)))
    return rules if cron.day_and else [*rules, weekly]


def _weekday(item: int | tuple[int, int]) -> tuple[int, int]:
    """Cron counts from Sunday."""
    weekday, which = item if isinstance(item, tuple) else (item, 0)
    return (weekday - 1) % 7, -1 if which == CronSim.LAST else which
