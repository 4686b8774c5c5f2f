from itertools import takewhile

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bot.jobs.slots import claim_of, next_slot, slots_after
from bot.jobs.zones import zone_key, zone_names
from runtime.store.jobs import Job, JobTask, JobTiming
from tests.fakes.clock import START

WHENS = st.builds(
    JobTiming,
    st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe"]),
    st.sampled_from(["30 2 * * *", "0 */4 * * 1-5", "0 9 13 * fri"]),
) | st.builds(JobTiming, st.just("UTC"), every=st.floats(20_000, 200_000))


@given(WHENS, st.floats(0, 40 * 86_400), st.floats(1, 100_000))
@example(JobTiming("UTC", every=20_000), 19_999.9995, 1)  # a slot that is all but due
def test_of_an_outages_slots_only_the_newest_runs_and_none_comes_again(when, outage, catch_up):
    job = Job("j", "c", "", when, JobTask(("p",), 1, catch_up), START)
    first = next_slot(job, START)
    now = first + outage
    passed = list(takewhile(lambda slot: slot <= now, slots_after(job, START)))
    claim = claim_of(Job("j", "c", "", when, job.task, START, first), now)
    assert claim.slot == (passed[-1] if now - passed[-1] <= catch_up else None)
    assert claim.missed == [slot for slot in passed if slot != claim.slot][:10]
    assert claim.next_at == next_slot(job, passed[-1])


def test_a_year_of_missed_seconds_is_not_counted_out():
    job = Job("j", "c", "", JobTiming("UTC", every=1), JobTask(("p",), 1, 60), START, START + 1)
    assert claim_of(job, START + 31_536_000.5).slot == START + 31_536_000


@pytest.fixture(scope="module")
def names():
    return zone_names()


@pytest.mark.parametrize(
    ("words", "key"),
    [
        ("europe/LISBON", "Europe/Lisbon"),
        ("São  Paulo", "America/Sao_Paulo"),
        ("new_york", "America/New_York"),
        ("Mumbai", "Asia/Kolkata"),
        ("est", "America/New_York"),
        ("utc", "UTC"),
        ("GMT+2", "Etc/GMT-2"),
        ("-05:00", "Etc/GMT+5"),
        ("UTC+99", None),
        ("../../etc/passwd", None),
        ("Europe", None),
    ],
)
def test_zones_as_people_name_them(names, words, key):
    assert zone_key(words, names) == key
