from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from dateutil.rrule import rrulestr
from hypothesis import assume, given
from hypothesis import strategies as st

from runtime.system.recurrence.cron import cron_rules
from runtime.system.recurrence.start import check_fires, read_anchored
from runtime.system.recurrence.text import WEEKDAYS, parse_rule, write_rule
from runtime.system.recurrence.times import local_times, times_after
from tests.fakes.clock import START

NEW_YORK = ZoneInfo("America/New_York")


def runs(text, count=3, zone=UTC, after=START):
    slots = islice(times_after(read_anchored(text, zone, START), zone, after), count)
    return [f"{datetime.fromtimestamp(slot, zone):%a %d %b %H:%M}" for slot in slots]


def some(values, most=3):
    chosen = st.lists(st.sampled_from([*values]), min_size=1, max_size=most, unique=True)
    return chosen.map(lambda items: ",".join(map(str, items)))


def rules(freqs, **optional):
    usual = {"INTERVAL": st.integers(1, 13), "COUNT": st.integers(1, 40), "WKST": some(WEEKDAYS, 1)}
    clock = {"BYHOUR": some(range(24)), "BYMINUTE": some(range(60))}
    parts = st.fixed_dictionaries({"FREQ": some(freqs, 1)}, optional=usual | clock | optional)
    return parts.map(lambda parts: ";".join(f"{name}={value}" for name, value in parts.items()))


DATES = some([-2, -1, 1, 13, 28, 30, 31])
PLACES = some([-2, -1, 1, 2])
RULES = st.one_of(
    rules(["DAILY", "HOURLY", "MINUTELY"], BYDAY=some(WEEKDAYS), BYSECOND=some(range(60))),
    rules(["DAILY", "WEEKLY"], BYDAY=some(WEEKDAYS), BYMONTH=some(range(1, 13))),
    rules(["MONTHLY", "YEARLY"], BYDAY=some(WEEKDAYS), BYMONTHDAY=DATES, BYSETPOS=PLACES),
    rules(["MONTHLY", "YEARLY"], BYDAY=some(["1MO", "-1FR", "5SU"]), BYMONTH=some(range(1, 13))),
    rules(["YEARLY"], BYWEEKNO=some([1, 20, 53, -1]), BYDAY=some(WEEKDAYS)),
    rules(["YEARLY"], BYYEARDAY=some([1, 60, 366, -1])),
)


@given(RULES, st.integers(0, 400 * 86_400), st.integers(0, 11))
def test_the_times_are_dateutils_from_any_moment(text, offset, passed):
    start = datetime.fromtimestamp(START + offset, UTC)
    rule = replace(parse_rule(text), start=start.replace(tzinfo=None))
    ours = [*islice(times_after(rule, UTC, 0), 12)]
    # dateutil would search for hours where there is nothing more to find.
    assume(len(ours) == min(12, rule.count or 12))
    assert ours == [at.timestamp() for at in islice(rrulestr(text, dtstart=start), 12)]
    later = ours[passed % len(ours) :]
    assert [*islice(times_after(rule, UTC, later[0] - 0.5), len(later))] == later
    assert parse_rule(write_rule(rule)) == rule


@pytest.mark.parametrize(
    "line",
    [
        "0 8 * * 1-5",
        "5,35 9 13 * fri",
        "0 9,17 LW * *",
        "0 9 L 2,6 *",
        "0 9 */10 * 1",
        "0 9 * * 7#2,5L",
    ],
)
def test_a_cron_lines_rules_fire_when_it_does(line):
    start = datetime.fromtimestamp(START, UTC).replace(tzinfo=None)

    def in_two_years(times):
        return {*takewhile(lambda at: at < start + timedelta(730), times)}

    restated = {at for rule in cron_rules(line) for at in in_two_years(local_times(rule, start))}
    assert restated == in_two_years(CronSim(line, start)) != set()


@pytest.mark.parametrize(
    "text",
    [
        "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=9",
        "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;BYHOUR=09;BYMINUTE=00;BYSECOND=0;",
        "rrule: freq = weekly; interval = 2; byday = tuesday",
        "`FREQ=WEEKLY,INTERVAL=2,BYWEEKDAY=TUE`",
        "DTSTART:20270309T090000\nRRULE:FREQ=WEEKLY;INTERVAL=2",
        "DTSTART:20270223T090000Z\\nRRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=TU",
        "DTSTART;TZID=UTC:20270309T090000 RRULE:FREQ=WEEKLY;INTERVAL=2;UNTIL=2027-12-31",
        "DTSTART;VALUE=DATE:20270309\r\nRRULE:FREQ=WEEKLY;INTERVAL=2;UNTIL=99991231T235959Z",
        "FREQ=WEEKLY;INTERVAL=2;DTSTART=2027-03-09 09:00;COUNT=9;UNTIL=2027-04-06T09:00",
    ],
)
def test_every_other_tuesday_as_models_write_it(text):
    assert runs(text) == ["Tue 09 Mar 09:00", "Tue 23 Mar 09:00", "Tue 06 Apr 09:00"]


def test_a_count_counts_runs_to_come_and_an_until_includes_its_day():
    days = ["Thu 04 Mar 08:00", "Fri 05 Mar 08:00"]
    assert runs("FREQ=DAILY;BYHOUR=8;COUNT=2") == runs("FREQ=DAILY;BYHOUR=8;UNTIL=20270305") == days


def test_the_hour_stays_when_the_clocks_change_and_no_day_has_two_runs_or_none():
    spring, autumn = (
        datetime(2027, *day, tzinfo=NEW_YORK).timestamp() for day in [(3, 13), (11, 7)]
    )
    assert runs("FREQ=DAILY;BYHOUR=2;BYMINUTE=30", 3, NEW_YORK, spring) == [
        *("Sat 13 Mar 02:30", "Sun 14 Mar 03:30", "Mon 15 Mar 02:30")
    ]
    assert runs("FREQ=DAILY;BYHOUR=1;BYMINUTE=30", 2, NEW_YORK, autumn) == [
        *("Sun 07 Nov 01:30", "Mon 08 Nov 01:30")
    ]
    assert runs("FREQ=HOURLY", 3, NEW_YORK, spring + 86_400) == [
        *("Sun 14 Mar 01:00", "Sun 14 Mar 03:00", "Sun 14 Mar 04:00")
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "never fires"),
        ("FREQ=MINUTELY;BYSETPOS=2", "never fires"),
        ("DTSTART:20270303T090000 FREQ=DAILY;INTERVAL=7;BYDAY=MO", "never fires"),
        ("DTSTART:20270303T090000 FREQ=HOURLY;INTERVAL=2;BYHOUR=10", "never fires"),
        ("FREQ=MONTHLY;BYDAY=6MO", "never fires"),
        ("FREQ=DAILY;UNTIL=20270101", "UNTIL lies before its first time, 2027-03-04"),
        ("FREQ=DAILY;COUNT=1000000000", "COUNT from 1 to 10000"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL from 1"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR from 0 to 23"),
        ("DTSTART:00010101T000000 FREQ=SECONDLY", "1900 to 2200"),
        ("FREQ=FORTNIGHTLY", "one of YEARLY"),
        ("FREQ=WEEKLY;BYDAY=2TU", "needs FREQ=MONTHLY"),
        ("FREQ=DAILY\nEXDATE:20270305", "not supported, EXDATE"),
        ("DTSTART;TZID=Mars/Olympus:20270309T090000 FREQ=DAILY", "unknown time zone"),
        ("every other Tuesday", "write it like"),
        ("FREQ=DAILY;" * 100, "longer than"),
    ],
)
def test_a_bad_rule_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        check_fires(read_anchored(text, UTC, START), UTC)
