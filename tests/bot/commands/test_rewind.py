"""/undo, /retry, checkpoints, /summary and pins."""

import pytest

from bot import texts
from tests.bot.commands.test_history import CAP_6
from tests.runtime.chats.test_compaction import SMALL, hold_a_summary, states, summaries
from tests.world import ADMIN, GROUP, MEMBER, SUMMARY, Gate, everything


async def seen_next(world):
    """What people said, of all that the model sees after a restart."""
    await world.restart()
    calls = len(world.model.requests)
    await world.say("probe")
    messages = world.model.requests[calls].messages[:-1]
    return [m.text.rpartition("\n")[2] for m in messages if m.role == "user"]


async def test_undo_takes_back_turn_after_turn_and_deletes_nothing(world):
    await world.start()
    assert await world.say("/undo") == [texts.NOTHING_TO_UNDO]
    await world.talk(3)
    assert await world.say("/undo") == [texts.undone("turn 2")]
    assert await world.say("/undo") == [texts.undone("turn 1")]
    assert await seen_next(world) == ["turn 0"]
    assert world.kinds()[:8] == ["user", "assistant"] * 3 + ["rewind"] * 2
    assert len(world.events("rewind_triggered")) == 2


async def test_retry_sends_the_same_request_again(any_world):
    world = any_world
    await world.start()
    assert await world.say("/retry") == [texts.NOTHING_TO_RETRY]
    await world.talk(2)
    first = world.last
    assert await world.say("/retry") == ["re: turn 1"]
    assert world.last.messages == first.messages
    assert await seen_next(world) == ["turn 0", "turn 1"]


async def test_retry_answers_a_turn_that_failed(world):
    await world.start()
    world.model.fail(401)
    await world.say("hi")
    assert await world.say("/retry") == ["re: hi"]
    assert len(world.last.messages) == 1


async def test_a_restart_during_a_retry_takes_back_no_second_turn(world):
    await world.start()
    await world.talk(2)
    world.model.respond = gate = Gate(lambda seen: True)
    await world.post("/retry")
    await gate.reached()
    await world.stop()
    gate.opened.set()
    await world.start()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: turn 0", "re: turn 1", "re: turn 1"]
    assert await seen_next(world) == ["turn 0", "turn 1"]


async def test_rewind_returns_to_a_checkpoint_across_summaries_and_can_be_taken_back(world):
    await world.start(profile=SMALL)
    await world.say("start")
    await world.say("/checkpoint Safe point")
    await world.talk(6)
    (reply,) = await world.say("/rewind safe point")
    assert await seen_next(world) == ["start"]
    await world.say(reply.rpartition("send ")[2])
    assert await seen_next(world) == [f"> {SUMMARY}", "turn 3", "turn 4", "turn 5"]


async def test_a_bare_rewind_takes_back_new(world):
    await world.start()
    assert "no checkpoint yet" in (await world.say("/rewind"))[0]
    await world.say("old")
    await world.say("/new")
    await world.say("fresh")
    assert "before-new-2" in (await world.say("/rewind nonsense"))[0]
    await world.say("/rewind")
    assert await seen_next(world) == ["old"]


async def test_rewound_turns_reach_no_summary_and_no_search(world):
    await world.start(profile=CAP_6 | {"compaction": {"threshold_messages": 99, "recent_keep": 2}})
    await world.say("kept")
    await world.say("zebra")
    await world.say("/undo")
    await world.talk(6)
    await world.say("/compact")
    assert "kept" in everything(summaries(world)[0])
    assert "zebra" not in everything(summaries(world)[0])
    assert "nothing" in (await world.say("/search zebra"))[0]


@pytest.mark.parametrize("command", ["/undo", "/rewind", "/forget confirm"])
async def test_a_change_of_view_discards_the_summary_under_way(world, command):
    await world.start()
    await world.say("/checkpoint")
    await world.stop()
    gate = await hold_a_summary(world)
    await world.ask(command)
    gate.opened.set()
    await world.daemon.settled()
    assert "summary" not in world.kinds()
    assert states(world) == ([] if "forget" in command else ["interrupted"])


async def test_a_summary_can_be_read_and_undone_keeping_the_turns_since(world):
    await world.start(profile={"compaction": {"threshold_messages": 12, "recent_keep": 2}})
    assert await world.say("/summary") == [texts.NO_SUMMARY]
    await world.talk(7)
    assert await world.say("/summary") == [texts.summary(SUMMARY)]
    assert await world.say("/summary undo") == [texts.SUMMARY_UNDONE]
    assert await seen_next(world) == [f"turn {n}" for n in range(7)]
    assert len(summaries(world)) == 1  # the chat must first grow by a quarter of the threshold
    await world.say("more")
    assert len(summaries(world)) == 2


async def test_undoing_a_summary_brings_back_the_one_before(world):
    await world.start(profile=SMALL)
    await world.talk(6)
    await world.say("/summary undo")
    assert await seen_next(world) == [f"> {SUMMARY}", "turn 2", "turn 3", "turn 4", "turn 5"]


async def test_a_pin_outlasts_trims_summaries_and_new_until_it_is_unpinned(any_world):
    world = any_world
    await world.start(profile=SMALL | {"max_history_messages": 8})
    assert await world.say("/pin the code is 4711") == [texts.pinned(1)]
    await world.talk(9)
    await world.say("/new")
    assert await seen_next(world) == ["> the code is 4711"]
    turns = [seen for seen in world.model.requests if seen.tools]
    assert all(everything(seen).count("4711") == 1 for seen in turns)
    assert await world.say("/unpin 2") == [texts.UNPIN_USAGE]
    await world.say("/unpin 1")
    assert await seen_next(world) == ["probe"]


async def test_a_reply_can_be_pinned_and_pins_take_a_tenth_of_the_budget(world):
    await world.start(profile={"max_context_tokens": 2000})
    assert await world.say("/pin") == [texts.PIN_USAGE]
    await world.say("hi")
    await world.say("/pin", reply_to=world.telegram.sent[-1])
    assert await world.say("/pin " + "x" * 800) == [texts.pins_full(200)]
    assert await world.say("/pins") == ["1. re: hi"]


async def test_in_a_group_members_may_read_but_not_change(world):
    await world.start(profile=SMALL)
    for n in range(4):
        await world.say(f"@longthread_bot turn {n}", chat=GROUP)
    changes = (
        "undo|retry|pin x|unpin 1|checkpoint|rewind|summary undo|notices off|export|forget yes"
    )
    for command in changes.split("|"):
        assert (
            "for the bot's admins" in (await world.say(f"/{command}", user=MEMBER, chat=GROUP))[0]
        )
    for command in ("summary", "pins", "context", "search turn"):
        assert "admins" not in (await world.say(f"/{command}", user=MEMBER, chat=GROUP))[0]


async def test_undo_and_retry_act_on_a_turn_that_was_too_large_not_the_one_before(world):
    await world.start()
    await world.say("good")
    (too_long,) = await world.say("y" * 200_000)
    assert await world.say("/retry") == [too_long]
    assert await world.say("/undo") == [texts.undone("y" * 100)]
    assert await seen_next(world) == ["good"]


async def test_undo_brings_back_what_was_trimmed_to_make_room_for_the_turn(world):
    await world.start(profile={"max_context_tokens": 4000, "compaction": {"strategy": "off"}})
    await world.talk(3)
    await world.say("paste " * 3000)
    assert len(world.last.messages) == 2
    await world.say("/undo")
    assert await seen_next(world) == ["turn 0", "turn 1", "turn 2"]


@pytest.mark.parametrize(
    "said", [["two", "/retry"], ["y" * 200_000, "two"]], ids=["retry", "large"]
)
async def test_group_talk_survives_a_retry_and_a_turn_that_was_too_large(world, said):
    await world.start(profile=CAP_6 | {"max_history_messages": 1})
    await world.say("@longthread_bot one", chat=GROUP)
    await world.say("the code is 4711", chat=GROUP)
    for text in said:
        await world.say(f"@longthread_bot {text}", chat=GROUP)
    assert "4711" in everything(world.last)


async def test_retry_keeps_the_note_that_the_request_before_was_stopped(world):
    world.model.respond = gate = Gate(lambda seen: len(seen.messages) == 1)
    await world.start()
    await world.post("delete it all")
    await gate.reached()
    for text in ("/stop", "hi", "/retry"):
        await world.say(text)
    assert "cancelled" in world.last.messages[-1].text


async def test_a_second_new_does_not_hide_the_way_back(world):
    await world.start()
    for text in ("old", "/new", "/new", "/rewind"):
        await world.say(text)
    assert await seen_next(world) == ["old"]
