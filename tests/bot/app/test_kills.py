"""A short form of the fault run, and proof that its judge can find fault."""

from dataclasses import replace

import pytest

from benchmarks.fault_check import AFTER_A_LOSS, AT_A_KILL, Asked, Post, Record, judge, violations
from benchmarks.faults import play

TG, DC = "telegram:1", "discord:2"
A = Post(TG, "[0 piece 0]", at=1)
B0, B1 = Post(TG, "[1 piece 0] x", at=9.8), Post(TG, "[1 piece 1] y", at=9.9)
C = Post(DC, "[2 piece 0]", at=9.9)
OTHERS = "duplicates on Telegram, others"


def record(*posts, **changes):
    """Three messages, and a kill at 10 s."""
    asked = [Asked(TG, (A.text,)), Asked(TG, (B0.text, B1.text)), Asked(DC, (C.text,))]
    sound = Record(asked, list(posts or (A, B0, B1, C)), [0, 11], [10, 20], [0], {0})
    return replace(sound, **changes)


def again(post, at=12):
    return replace(post, at=at)


async def test_eight_kills_lose_nothing(tmp_path):
    run = await play(tmp_path, kills=8, seed=1)
    assert violations(judge(run.record)) == {}, run.log[-5000:]
    assert {asked.chat.partition(":")[0] for asked in run.record.asked} == {"telegram", "discord"}
    assert run.record.effects


async def test_four_kills_of_a_leader_lose_nothing(tmp_path, postgres_url):
    run = await play(tmp_path, kills=4, seed=1, store_url=postgres_url)
    assert violations(judge(run.record)) == {}, run.log[-5000:]
    assert run.takeovers


@pytest.mark.parametrize(
    ("doctored", "found"),
    [
        (record(), []),
        (record(B0, B1, C), ["unanswered"]),
        (record(Post(TG, "I have set it aside", 1), B0, B1, C), ["unanswered", "set aside"]),
        (record(A, B0, C), ["half replies"]),
        (record(A, B0, replace(B1, text="[1 piece 1]"), C), ["half replies", "unexpected replies"]),
        (record(B0, B1, A, C), ["replies out of order"]),
        (record(A, B1, B0, C), ["replies out of order"]),
        (record(A, B0, B1, C, replace(A, chat=DC)), ["replies in the wrong chat"]),
        (record(A, B0, B1, C, again(C)), ["duplicates on Discord"]),
        (record(A, B0, B1, again(B1, at=9.95), C), [OTHERS]),
        (record(A, B0, B1, again(B0), C), [OTHERS]),
        (record(A, again(A), again(B0), again(B1), C), [OTHERS]),
        (record(effects=[0, 0]), ["tools run twice"]),
        (record(effects=[]), ["tool effects lost"]),
        (record(exits=1), ["exits that were no kill"]),
    ],
)
def test_the_judge_finds_each_violation(doctored, found):
    assert violations(judge(doctored)) == dict.fromkeys(found, 1)


def test_the_two_duplicates_that_telegram_cannot_avoid_are_counted_apart():
    counts = judge(record(replace(A, lost=True), again(A, at=2), B0, B1, again(B1), C))
    assert (counts[AFTER_A_LOSS], counts[AT_A_KILL], violations(counts)) == (1, 1, {})
