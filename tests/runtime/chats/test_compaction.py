"""Background summaries through the whole daemon."""

import pytest

from bot import texts
from runtime.chats.session import CompactionStart
from runtime.context.view import BREADCRUMB
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.runtime.chats.test_chat import LIST
from tests.world import ADMIN, SUMMARY, Gate, calling, chatty, everything, wants_summary

SMALL = {"compaction": {"threshold_messages": 8, "recent_keep": 4}}


def summaries(world):
    return [seen for seen in world.model.requests if wants_summary(seen)]


def states(world):
    return [event["state"] for event in world.events("compact_failed")]


async def hold_a_summary(world, profile=SMALL):
    world.model.respond = gate = Gate(wants_summary)
    await world.start(profile=profile)
    for n in range(4):
        await world.ask(f"turn {n}")
    await gate.reached()
    return gate


async def test_a_summary_replaces_the_older_turns_and_is_announced(any_world):
    world = any_world
    await world.start(profile=SMALL)
    posts = await world.talk(4)
    assert posts[-2] == "re: turn 3"
    assert posts[-1].startswith("🧹 Summarised 2 earlier turns (")
    assert "The last 2 are kept as they are" in world.notices[0]
    await world.say("next")
    first, second, *_ = world.last.messages
    assert first.role == "user"
    assert first.text.startswith("[history_summary]")
    assert first.text.endswith(f"> {SUMMARY}")
    assert second.text.endswith("turn 2")


async def test_the_request_is_the_cached_prefix_and_one_instruction(any_world):
    world = any_world
    await world.start(profile=SMALL)
    await world.talk(4, "{} " + "x" * 5000)
    *_, turn, summary = world.model.requests
    assert (summary.system, summary.tools) == (turn.system, turn.tools)
    assert summary.messages[:-1] == turn.messages[:4]
    assert summary.cache_read > 2500
    assert "conversation's own language" in summary.messages[-1].text


async def test_summaries_absorb_each_other_and_never_nest(world):
    await world.start(profile=SMALL)
    await world.talk(12)
    await world.say("next")
    assert len(summaries(world)) == len(world.notices) == 5
    assert all(SUMMARY in everything(seen) for seen in summaries(world)[1:])
    assert everything(world.last).count("[history_summary]") == 1


async def test_turns_go_on_meanwhile_and_a_breadcrumb_covers_what_the_summary_missed(world):
    gate = await hold_a_summary(world, SMALL | {"max_history_messages": 10})
    for n in range(4, 10):
        assert await world.ask(f"turn {n}") == f"re: turn {n}"
    assert "(one is running)" in await world.ask("/status")
    gate.opened.set()
    await world.daemon.settled()
    await world.say("next")
    turn = next(seen for seen in reversed(world.model.requests) if not wants_summary(seen))
    assert "[history_summary]" in turn.messages[0].text
    assert turn.messages[1].text == BREADCRUMB.text
    await world.say("/compact")
    assert any("turn 2" in everything(seen) for seen in summaries(world)[1:])
    await world.say("at last")
    assert BREADCRUMB.text not in everything(world.last)


async def test_a_summary_that_is_ready_during_a_turn_is_applied_after_it(world):
    summary = await hold_a_summary(world)
    world.model.respond = turn = Gate(lambda seen: not wants_summary(seen))
    await world.post("slow")
    await turn.reached()
    summary.opened.set()
    assert "Compactions: 0" in await world.ask("/status")
    turn.opened.set()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN)[-2:] == ["re: slow", *world.notices]


@pytest.mark.parametrize("command", ["/new", "/stop"])
async def test_a_summary_under_way_is_discarded(world, command):
    gate = await hold_a_summary(world)
    assert await world.ask(command) in (texts.NEW, texts.STOPPED)
    gate.opened.set()
    await world.daemon.settled()
    assert states(world) == ["interrupted"]
    assert "summary" not in world.kinds()
    assert world.notices == []


async def test_shutdown_interrupts_it_and_the_next_turn_starts_another(world):
    gate = await hold_a_summary(world)
    await world.restart()
    gate.opened.set()
    assert states(world) == ["interrupted"]
    assert (await world.say("next"))[1].startswith("🧹")


@pytest.mark.parametrize(
    "bad",
    ["", "long " * 500, Answer("half", cut_off=True), Answer(calls=[LIST])],
    ids=["empty", "not shorter", "cut off", "a tool call"],
)
async def test_a_bad_summary_changes_nothing_is_told_and_backs_off(world, bad):
    world.model.respond = lambda seen: bad if wants_summary(seen) else chatty(seen)
    await world.start(profile=SMALL)
    await world.talk(5)
    assert states(world) == ["retrying", "retrying", "failed"]
    assert world.notices == [texts.COMPACTION_FAILED]
    assert "turn 0" in world.last.messages[0].text
    world.model.respond = chatty
    world.clock.advance(60)
    assert (await world.say("later"))[1].startswith("🧹")


async def test_a_summary_that_stalls_times_out(world):
    profile = {"compaction": SMALL["compaction"] | {"timeout": "0.01s", "max_attempts": 1}}
    world.model.respond = Gate(wants_summary)
    await world.start(profile=profile)
    await world.talk(4)
    assert world.events("compact_failed")[0]["reason"] == "no answer within 0.01 s"


async def test_the_second_attempt_offers_no_tools(world):
    world.model.respond = lambda seen: (
        Answer(calls=[LIST]) if wants_summary(seen) and seen.tools else chatty(seen)
    )
    await world.start(profile=SMALL)
    await world.talk(4)
    assert (states(world), len(world.events("compact_completed"))) == (["retrying"], 1)


async def test_a_summary_is_held_to_its_limit(world):
    world.model.respond = lambda seen: "s" * 300 if wants_summary(seen) else "ok"
    await world.start(profile={"compaction": SMALL["compaction"] | {"summary_max_chars": 100}})
    await world.talk(5, "{} " + "x" * 500)
    assert world.last.messages[0].text.endswith("> " + "s" * 78 + "...[summary_truncated]")


async def test_more_than_one_request_can_hold_is_summarised_in_chunks(any_world):
    world = any_world
    world.model.window = 4000
    await world.start(
        profile={"compaction": {"threshold_tokens": 10**6, "threshold_messages": 999}}
    )
    await world.talk(30, "<{}> " + "é" * 600)
    await world.say("/compact")
    assert len(summaries(world)) > 2
    assert world.model.refused == []
    sent = "".join(map(everything, summaries(world)))
    assert all(f"<{n}>" in sent for n in range(24))


async def test_three_huge_results_in_the_tail_cause_one_compaction_not_one_per_turn(world):
    await world.start()
    world.put_file("f", "x" * 26_000)
    await world.talk(3)
    world.model.respond = calling(("read_file", {"path": "f"}))
    await world.talk(3)
    world.model.respond = chatty
    await world.talk(5)
    assert len(world.events("compact_completed")) == 1


async def test_compact_takes_a_focus_and_reports_even_with_notices_off(world):
    await world.start(chats={f"telegram:{ADMIN}": {"notices": False}})
    assert await world.say("/compact") == [texts.COMPACTING[CompactionStart.SKIPPED]]
    await world.talk(7)
    started, notice = await world.say("/compact the budget figures")
    assert (started, notice[0]) == (texts.COMPACTING[CompactionStart.STARTED], "🧹")
    assert world.last.messages[-1].text.endswith("> the budget figures")


async def test_compact_says_when_one_is_running(world):
    await hold_a_summary(world)
    assert await world.ask("/compact") == texts.COMPACTING[CompactionStart.ALREADY]
    await until(lambda: len(summaries(world)) == 1)


async def test_compact_says_when_it_is_off(world):
    await world.start(profile={"compaction": {"strategy": "off"}})
    await world.talk(7)
    assert await world.say("/compact") == [texts.COMPACTING[CompactionStart.OFF]]


async def test_the_rules_strategy_calls_no_model(world):
    await world.start(profile={"compaction": {"strategy": "rules"}})
    await world.talk(13)
    assert (summaries(world), len(world.notices)) == ([], 1)
    assert "> - user: turn 0\n> - assistant: re: turn 0\n" in world.last.messages[0].text


async def test_another_provider_can_write_the_summaries(world):
    async with FakeAnthropic(respond=chatty) as cheap:
        provider = {"kind": "anthropic", "model": "m", "base_url": cheap.base_url}
        await world.start(
            providers={"cheap": provider | {"api_key": cheap.api_key}},
            profile={"compaction": SMALL["compaction"] | {"provider": "cheap"}},
        )
        await world.talk(5)
    assert (summaries(world), len(cheap.requests)) == ([], 1)
    assert SUMMARY in world.last.messages[0].text


async def test_the_result_record(world):
    script = calling(("write_file", {"path": "plan.md", "content": "x"}))
    world.model.respond = lambda seen: "See plan.md" if wants_summary(seen) else script(seen)
    await world.start(profile=SMALL)
    await world.talk(2)
    (result,) = world.events("compact_completed")
    expected = {
        "summarized_message_count": 4,
        "kept_message_count": 4,
        "last_summarized_message_id": 4,
        "preserved_segment": [5, 8],
        "summary_message_ids": [9],
        "attachment_message_ids": [2],
        "hook_result_message_ids": [],
        "true_post_compact_token_count": None,
        "will_retrigger_next_turn": False,
    }
    assert expected.items() <= result.items()
    assert result["post_compact_token_count"] < result["auto_compact_threshold"] < 18_000
    await world.restart()
    calls = len(world.model.requests)
    await world.say("next")
    measured = world.events("compact_completed")[0]["true_post_compact_token_count"]
    assert measured == world.model.requests[calls].tokens
    types = [kind for (kind,) in world.rows("SELECT type FROM events ORDER BY id")]
    assert types[2:6] == [
        "compact_started",
        "checkpoint_created",
        "compact_boundary",
        "compact_completed",
    ]


async def test_whoever_sent_compact_is_told_when_a_shutdown_cuts_it_off(world):
    world.model.respond = gate = Gate(wants_summary)
    await world.start()
    await world.talk(7)
    await world.ask("/compact")
    await gate.reached()
    await world.restart()
    await world.daemon.settled()
    assert set(world.notices) == {texts.COMPACT_COMMAND_FAILED}


async def test_a_chat_that_outran_one_summary_starts_the_next_in_time(world):
    """Each summary takes seven turns, and only five fit between the threshold and the cap."""
    answered = 0

    async def respond(seen):
        if wants_summary(seen):
            due = answered + 7
            await until(lambda: answered >= due or world.task is None, 60)
        return chatty(seen)

    world.model.respond = respond
    await world.start()
    for _ in range(62):
        await world.ask(f"turn {answered}")
        answered += 1
    assert len(world.events("compact_completed")) >= 3
    assert len(world.events("history_trimmed")) == 1
