import re
from datetime import UTC

import pytest
from hypothesis import given

from bot.texts.jobs import described
from bot.texts.language import speaking
from bot.texts.schedules import english_wait, in_words
from runtime.store.jobs import Job, JobTask, JobTiming
from tests.fakes.clock import START
from tests.runtime.system.test_recurrence import RULES

CRON = {
    "0 8 * * 1-5": "every weekday at 08:00",
    "0 9,21 * * *": "every day at 09:00 and 21:00",
    "0 9 * * 0,6": "every Saturday and Sunday at 09:00",
    "*/15 * * * *": "every 15 minutes",
    "*/15 9-17 * * 1-5": "every weekday, every 15 minutes from 09:00 to 17:45",
    "*/7 * * * *": "216 times a day from 00:00 to 23:56",
    "0 9 1,22 * *": "on the 1st and the 22nd of every month at 09:00",
    "0 9 13 * fri": "on the 13th of every month and every Friday at 09:00",
    "0 9,17 LW * *": "on the last weekday of every month at 09:00 and 17:00",
    "0 9 * * 2#2": "on the 2nd Tuesday of every month at 09:00",
    "0 0 24 12 *": "every year on 24 Dec at 00:00",
}
RRULE = {
    "WEEKLY;INTERVAL=2;BYDAY=TU": "every other Tuesday at 09:00",
    "WEEKLY;INTERVAL=3;BYDAY=MO,TH": "every 3 weeks on Monday and Thursday at 09:00",
    "MONTHLY;BYDAY=-1FR;BYHOUR=16": "on the last Friday of every month at 16:00",
    "MONTHLY;BYDAY=FR;BYSETPOS=-1": "on the last Friday of every month at 09:00",
    "MONTHLY;INTERVAL=3;BYMONTHDAY=-1": "every 3 months on the last day at 09:00",
    "YEARLY;BYMONTH=11;BYDAY=4TH": "every year on the 4th Thursday in November at 09:00",
    "DAILY;COUNT=5": "every day at 09:00, 5 times",
    "DAILY;UNTIL=20270310": "every day at 09:00, until 10 Mar 2027",
    "DAILY;UNTIL=20270310T080000Z": "every day at 09:00, until 10 Mar 2027, 08:00",
    "HOURLY;INTERVAL=8": "every day at 04:00, 12:00 and 20:00",
    "MINUTELY;INTERVAL=50": "every 50 minutes",
    "HOURLY;INTERVAL=5;BYHOUR=9,10": "by the rule FREQ=HOURLY;INTERVAL=5;BYHOUR=9,10",
}


@pytest.mark.parametrize(
    ("when", "words"),
    [
        *(({"cron": line}, words) for line, words in CRON.items()),
        *(({"rrule": f"FREQ={rule}"}, words) for rule, words in RRULE.items()),
        ({"every": 5400}, "every 90 minutes"),
        ({"every": 604_800}, "every week"),
        ({"at": START}, "once, on Wed 3 Mar 2027, 12:00"),
    ],
)
def test_a_schedule_reads_as_a_sentence(when, words):
    assert in_words(JobTiming("UTC", **when), START) == words


@given(RULES)
def test_any_rule_has_words(rule):
    words = in_words(JobTiming("UTC", rrule=rule), START)
    assert re.match(r"every |on the |by the rule |\d+ times a day", words)


def test_the_jobs_zone_is_named_to_a_reader_in_another():
    job = Job("#1", "c", "m", JobTiming("Asia/Tokyo", "0 8 * * *"), JobTask(("p",), 1, 1), START)
    assert described(job, UTC) == "every day at 08:00 (Asia/Tokyo)"


@pytest.mark.parametrize(
    ("language", "words", "duration"),
    [
        ("es", "2 horas", "2 h"),
        ("ru", "15 минут", "15 m"),
        ("zh", "1小时30分钟", "1h30m"),
        ("de", "2 tage", "2 d"),
        ("fr", "10m", "10m"),
    ],
)
def test_a_durations_units_may_be_in_the_chats_language(language, words, duration):
    with speaking(language):
        assert english_wait(words) == duration
