"""A job's schedule in words, such as "every other Tuesday at 09:00, 5 times"."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, time, tzinfo
from itertools import pairwise, product
from typing import Literal
from zoneinfo import ZoneInfo

from bot.texts.forms import amount, day, listed, moment, month_name, time_of_day, weekday_name
from bot.texts.language import ENGLISH, current_language, gettext, ngettext, pgettext
from bot.texts.ordinals import nth, nth_weekday, ordinal
from runtime.store.jobs import JobTiming
from runtime.system.recurrence.cron import cron_rules
from runtime.system.recurrence.rule import WORKING_DAYS, Frequency, Rule
from runtime.system.recurrence.start import read_anchored
from runtime.system.recurrence.text import write_parts
from runtime.system.recurrence.times import SECONDS, completed, times_of_day

_DAY = 86_400
_MOST_TIMES = 6  # of a day, that are named one by one
_LENGTHS: tuple[Literal["long", "short"], ...] = ("long", "short")
_WHOLE_WEEK = tuple((weekday, 0) for weekday in range(7))


def in_words(when: JobTiming, since: float) -> str:
    """Times are in the job's own zone. `since` is when the job was made."""
    zone = ZoneInfo(when.zone)
    if when.every:
        return _every(when.every)
    if when.cron:
        return _of_rules(cron_rules(when.cron)) or f"cron {when.cron}"
    if when.rrule:
        rule = read_anchored(when.rrule, zone, since)
        if words := _of_rules([rule]):
            return _with_end(words, rule, zone)
        return gettext("by the rule {rule}").format(rule=write_parts(rule))
    return gettext("once, on {time}").format(time=moment(when.at or 0, zone, weekday=True))


def english_wait(words: str) -> str:
    """English for "2 horas", "15 минут" or "mañana" in the language in force."""
    if (locale := current_language()) == ENGLISH:
        return words
    from babel.units import format_unit

    units = {re.sub(r"\W", "", gettext("💤 Tomorrow")).lower(): "tomorrow"}
    for unit, length, count in product(("minute", "hour", "day", "week"), _LENGTHS, (1, 2, 5)):
        name = format_unit(count, f"duration-{unit}", length, locale=locale)
        units[re.sub(r"[\W\d]", "", name).lower()] = unit[0]
    return re.sub(r"[^\W\d]+", lambda word: units.get(word[0], word[0]), words)


def _of_rules(rules: Sequence[Rule]) -> str | None:
    """For rules that share their times of day. None if no sentence would be true to them."""
    first, times = rules[0], times_of_day(rules[0])
    by_day = [_choosing_days(completed(rule), len(times)) for rule in rules]
    if None in by_day:
        return None
    days = listed(map(_days, filter(None, by_day)))
    step = first.interval * SECONDS[first.freq] if first.freq > Frequency.DAILY else _DAY
    if _DAY % step:  # the times differ from day to day
        if first.names_times and not _is_always_alike(first):
            return None
        often = _every(step)
    elif len(times) <= _MOST_TIMES:
        # Translators: "every weekday at 08:00 and 20:00"
        return gettext("{days} at {times}").format(days=days, times=listed(map(_clock, times)))
    else:
        often = _many_times(times)
    if days == _period(Frequency.DAILY, 1):
        return often
    # Translators: "every weekday, every 15 minutes from 09:00 to 17:45"
    return gettext("{days}, {often}").format(days=days, often=often)


def _is_always_alike(rule: Rule) -> bool:
    """Whether the rule fires exactly once in each of its periods, which are under a day."""
    parts = (rule.byhour, rule.byminute, rule.bysecond)
    coarse = rule.freq - Frequency.DAILY
    return not any(parts[:coarse]) and all(len(part) <= 1 for part in parts[coarse:])


def _choosing_days(rule: Rule, each_day: int) -> Rule | None:
    """The rule with a BYSETPOS that counts days. None if it chooses among a day's times."""
    if not rule.bysetpos:
        return rule
    if rule.freq >= Frequency.DAILY:
        return None
    days = {(p + each_day - 1) // each_day if p > 0 else p // each_day for p in rule.bysetpos}
    whole_days = len(days) * each_day == len(rule.bysetpos)
    return replace(rule, bysetpos=tuple(days)) if whole_days else None


def _with_end(words: str, rule: Rule, zone: tzinfo) -> str:
    if rule.count:
        # Translators: "every day at 09:00, 5 times"
        counted = ngettext("{schedule}, {count} time", "{schedule}, {count} times", rule.count)
        words = counted.format(schedule=words, count=rule.count)
    if until := rule.until:
        until = until.astimezone(zone) if until.tzinfo else until.replace(tzinfo=zone)
        whole_day = until.time() >= time(23, 59)
        end = day(until, year=True) if whole_day else moment(until.timestamp(), zone)
        words = gettext("{schedule}, until {date}").format(schedule=words, date=end)
    return words


def _days(rule: Rule) -> str:
    """Which days, such as "every other Tuesday"."""
    freq, interval = (
        (rule.freq, rule.interval) if rule.freq <= Frequency.DAILY else (Frequency.DAILY, 1)
    )
    if rule.byday == _WHOLE_WEEK and interval == 1 and not rule.bysetpos:
        freq, rule = Frequency.DAILY, replace(rule, byday=())
    if freq is Frequency.YEARLY:
        return _days_of_a_year(rule)
    by_date = rule.bymonthday or rule.byyearday or rule.byweekno or rule.bysetpos
    by_weekday = not by_date and not any(which for _, which in rule.byday)
    if not rule.names_days:
        words = _period(freq, interval)
    elif by_weekday and interval == 1 and rule.byday == WORKING_DAYS:
        words = gettext("every weekday")
    elif by_weekday and interval == 1:
        # Translators: "every Monday and Thursday". The names are in their dictionary form.
        words = gettext("every {weekdays}").format(weekdays=_weekdays(rule))
    elif by_weekday and (freq, interval, len(rule.byday)) == (Frequency.WEEKLY, 2, 1):
        # Translators: "every other Tuesday". The name is in its dictionary form.
        words = gettext("every other {weekday}").format(weekday=_weekdays(rule))
    elif interval == 1 and rule.bymonth and freq is Frequency.MONTHLY:
        return _days_of_a_year(rule)
    elif interval == 1 and freq is Frequency.MONTHLY and not (rule.byday and rule.bymonthday):
        # Translators: {days} is such as "the 1st and the 15th" or "the last Friday".
        words = gettext("on {days} of every month").format(days=_named_days(rule))
    else:
        words = _on(_period(freq, interval), _named_days(rule))
    return _in_months(words, rule)


def _days_of_a_year(rule: Rule) -> str:
    yearly = _period(Frequency.YEARLY, rule.interval)
    dates_only = rule.bymonthday and not (
        rule.byday or rule.byyearday or rule.byweekno or rule.bysetpos
    )
    if dates_only and len(rule.bymonth) == len(rule.bymonthday) == 1 and rule.bymonthday[0] > 0:
        return _on(yearly, day(date(2000, rule.bymonth[0], rule.bymonthday[0])))
    if dates_only and not rule.bymonth:
        yearly = _period(Frequency.MONTHLY, 1) if rule.interval == 1 else yearly
        rule = rule if rule.interval == 1 else replace(rule, bymonth=tuple(range(1, 13)))
    return _in_months(_on(yearly, _named_days(rule)), rule)


def _on(period: str, days: str) -> str:
    # Translators: "every 3 weeks on Monday", "every year on 4 Jan", "every other month on the 1st"
    return gettext("{period} on {days}").format(period=period, days=days)


def _in_months(days: str, rule: Rule) -> str:
    if not rule.bymonth:
        return days
    # Translators: "every Monday in June and July". The names are in their dictionary form.
    return gettext("{days} in {months}").format(
        days=days, months=listed(map(month_name, rule.bymonth))
    )


def _named_days(rule: Rule) -> str:
    """The days within a period, such as "the last Friday"."""
    dates = [listed(map(_date, _in_order(rule.bymonthday)))] if rule.bymonthday else []
    if rule.byyearday:
        dates.append(
            gettext("day {numbers} of the year").format(numbers=listed(map(str, rule.byyearday)))
        )
    if rule.byweekno:
        dates.append(
            gettext("week {numbers} of the year").format(numbers=listed(map(str, rule.byweekno)))
        )
    if rule.bysetpos and not dates and rule.byday in (WORKING_DAYS, _WHOLE_WEEK):
        noun = gettext("weekday") if rule.byday == WORKING_DAYS else pgettext("the last day", "day")
        return listed(nth(place, noun) for place in _in_order(rule.bysetpos))
    if rule.bysetpos and not dates and len(rule.byday) == 1 and not rule.byday[0][1]:
        return listed(nth_weekday(place, rule.byday[0][0]) for place in _in_order(rule.bysetpos))
    words, *conditions = [*dates, _weekdays(rule)] if rule.byday else dates
    for condition in conditions:
        # Translators: "the 13th, if it falls on Friday"
        words = gettext("{days}, if it falls on {others}").format(days=words, others=condition)
    if rule.bysetpos:
        chosen = (nth(place, pgettext("the last day", "day")) for place in _in_order(rule.bysetpos))
        # Translators: "the last day among Saturday and Sunday"
        words = gettext("{chosen} among {days}").format(chosen=listed(chosen), days=words)
    return words


def _weekdays(rule: Rule) -> str:
    days = sorted(rule.byday, key=lambda each: (each[1] < 0, each[1], each[0]))
    return listed(nth_weekday(which, d) if which else weekday_name(d) for d, which in days)


def _in_order(places: Iterable[int]) -> list[int]:
    """Those that count from the end come last."""
    return sorted(places, key=lambda place: (place < 0, place))


def _date(number: int) -> str:
    if number < 0:
        return nth(number, pgettext("the last day", "day"))
    # Translators: a day of the month, "the 15th"
    return gettext("the {ordinal}").format(ordinal=ordinal(number))


def _many_times(times: Sequence[int]) -> str:
    first, last = _clock(times[0]), _clock(times[-1])
    step, *other_steps = {later - earlier for earlier, later in pairwise(times)}
    if other_steps:
        often = ngettext("{count} time a day", "{count} times a day", len(times))
        often = often.format(count=len(times))
    else:
        often = _every(step)
        if times[0] == 0 and times[-1] + step == _DAY:
            return often
    # Translators: "every 15 minutes from 09:00 to 17:45"
    return gettext("{often} from {first} to {last}").format(often=often, first=first, last=last)


def _clock(second: int) -> str:
    minutes, seconds = divmod(second, 60)
    return time_of_day(time(*divmod(minutes, 60))) + (f":{seconds:02}" if seconds else "")


def _every(seconds: float) -> str:
    for freq, length in {Frequency.WEEKLY: 7 * _DAY, **SECONDS}.items():
        if seconds % length == 0:
            return _period(freq, int(seconds // length))
    return _several(Frequency.SECONDLY, 2).format(count=amount(seconds, "g"))


def _period(freq: Frequency, count: int) -> str:
    if count > 1:
        return _several(freq, count).format(count=count)
    # Not as singular forms, which some languages also use for 21 and 31.
    return {
        Frequency.YEARLY: gettext("every year"),
        Frequency.MONTHLY: gettext("every month"),
        Frequency.WEEKLY: gettext("every week"),
        Frequency.DAILY: gettext("every day"),
        Frequency.HOURLY: gettext("every hour"),
        Frequency.MINUTELY: gettext("every minute"),
        Frequency.SECONDLY: gettext("every second"),
    }[freq]


def _several(freq: Frequency, count: int) -> str:
    return {
        Frequency.YEARLY: ngettext("every {count} year", "every {count} years", count),
        Frequency.MONTHLY: ngettext("every {count} month", "every {count} months", count),
        Frequency.WEEKLY: ngettext("every {count} week", "every {count} weeks", count),
        Frequency.DAILY: ngettext("every {count} day", "every {count} days", count),
        Frequency.HOURLY: ngettext("every {count} hour", "every {count} hours", count),
        Frequency.MINUTELY: ngettext("every {count} minute", "every {count} minutes", count),
        Frequency.SECONDLY: ngettext("every {count} second", "every {count} seconds", count),
    }[freq]
