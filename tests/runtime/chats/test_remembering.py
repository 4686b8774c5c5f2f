"""Recall, search, "why did it forget?", export and erasure."""

import json

import pytest

from bot import texts
from tests.bot.commands.test_history import CAP_6, NO_SUMMARIES
from tests.runtime.chats.test_compaction import SMALL, summaries
from tests.world import ADMIN, GROUP, MEMBER, calling, chatty, everything, wants_summary

FACT = "My locker code at the climbing gym is 4711"
QUESTION = "What is my locker code at the gym?"


async def bury(world, profile=CAP_6, fact=FACT):
    world.model.respond = lambda seen: chatty(seen) if wants_summary(seen) else "Noted."
    await world.start(profile=profile)
    await world.say(fact, name="Ana")
    await world.talk(6)


async def test_a_question_brings_back_a_passage_once_and_its_bytes_stay(any_world):
    world = any_world
    await bury(world, NO_SUMMARIES | {"max_history_messages": 12, "trim_headroom": 0.6})
    assert "4711" not in everything(world.last)
    await world.say(QUESTION)
    asked = world.last.messages
    assert FACT in asked[-1].text
    assert "Ana" in asked[-1].text
    await world.restart()
    await world.say(QUESTION)
    assert world.last.messages[:-2] == asked
    assert everything(world.last).count(FACT) == 1
    assert (await world.say("/search 4711"))[0].count("4711") == 1


async def test_recalled_passages_are_not_in_the_script_of_a_summary(world):
    await bury(
        world,
        {"compaction": {"threshold_messages": 99, "recent_keep": 2}} | {"max_history_messages": 6},
    )
    await world.say(QUESTION)
    await world.talk(4)
    await world.say("/compact")
    assert everything(summaries(world)[-1]).count(FACT) == 1


@pytest.mark.parametrize("recall", [{"auto": False}, {"max_tokens": 0}])
async def test_recall_can_be_turned_off(world, recall):
    await bury(world, CAP_6 | {"recall": recall})
    await world.say(QUESTION)
    assert "4711" not in everything(world.last)


async def test_after_new_the_past_is_found_by_the_tools_but_not_attached(world):
    await bury(world)
    await world.say("/new")
    await world.talk(5)
    search, read = ("search_history", {"query": "locker"}), ("read_history", {"start": 1, "end": 2})
    world.model.respond = calling(search, read)
    await world.say(QUESTION)
    asked, _, found, _, stretch = world.last.messages[-5:]
    assert "4711" not in asked.text
    assert found.text.startswith("#1 ")
    assert found.text.endswith(f"Ana: {FACT}\n(1 to 1 of 1, best first.)")
    assert stretch.text.splitlines()[1].endswith("assistant: Noted.")


async def test_no_chat_finds_anothers_words(world):
    await bury(world)
    for n in range(5):
        await world.say(f"turn {n}", user=MEMBER)
    calls = len(world.model.requests)
    search, read = (
        ("search_history", {"query": "locker"}),
        ("read_history", {"start": 1, "end": 99}),
    )
    world.model.respond = calling(search, read)
    posts = [await world.say(t, user=MEMBER) for t in (QUESTION, "/search code", "/context gym is")]
    assert "4711" not in str(posts) + "".join(map(everything, world.model.requests[calls:]))


async def test_search_works_in_any_script_and_takes_any_text(world):
    await bury(world, fact="我下个月要去北京出差")
    assert "Ana: 我下个月要去北京出差" in (await world.say("/search 北京"))[0]
    assert await world.say('/search " OR * NEAR(') == ["I found nothing with those words."]


async def ask_where(world, phrase, **where):
    (reply,) = await world.say(f"/context {phrase}", **where)
    return reply


async def test_context_follows_a_phrase_out_of_the_view(world):
    await world.start(profile=CAP_6 | {"compaction": {"threshold_messages": 99, "recent_keep": 2}})
    assert "never said" in await ask_where(world, "locker code")
    await world.say(FACT)
    assert "It is in view." in await ask_where(world, "LOCKER  code")
    world.clock.advance(86_400)
    await world.talk(3)
    assert "It was trimmed on 4 Mar 2027, 12:00" in await ask_where(world, "locker code")
    world.clock.advance(86_400)
    await world.say("/compact")
    world.clock.advance(86_400)
    reply = await ask_where(world, "locker code")
    assert "summarised on 5 Mar 2027, 12:00. The summary does not have those words." in reply
    await world.say("/new")
    await world.say("/rewind")
    assert "summarised on 5 Mar" in await ask_where(world, "locker code")
    await world.say("/pin locker code: 4711")
    assert "It is in view in a pin." in await ask_where(world, "locker code")
    assert "never said" in await ask_where(world, ">")
    await world.say("/undo")
    assert "taken back on 6 Mar" in await ask_where(world, "turn 2")
    await world.say("/new")
    assert "left the view with /new" in await ask_where(world, "turn 1")


async def test_context_ignores_accents_in_the_summary_as_it_does_in_the_transcript(world):
    world.model.respond = lambda seen: "Café at nine." if wants_summary(seen) else "Noted."
    await world.start(profile=SMALL)
    await world.say("café at nine")
    await world.talk(3)
    assert (await ask_where(world, "cafe at nine")).endswith("It is in view in the summary.")


async def test_context_knows_pruned_results_and_waiting_talk(world):
    await world.start(profile=NO_SUMMARIES | {"max_context_tokens": 3000})
    world.put_file("f", "needle " + "hay " * 900)
    world.model.respond = calling(("read_file", {"path": "f"}))
    await world.say("read")
    world.put_file("f", "hay " * 900)
    await world.talk(3)
    assert "It was pruned on 3 Mar" in await ask_where(world, "needle")
    await world.say("lunch at noon", chat=GROUP)
    assert "with the next turn" in await ask_where(world, "at noon", chat=GROUP)


async def test_context_alone_shows_what_fills_the_view(world):
    await bury(world, SMALL)
    (reply,) = await world.say("/context")
    assert [line.split(":")[0] for line in reply.splitlines() if line[0] == "•"] == [
        "• Instructions and tools",
        "• Summary",
        "• Conversation",
    ]


async def test_notices_off_lasts_and_on_overrides_the_configuration(world):
    await world.start(profile=SMALL)
    await world.say("/notices off")
    await world.say("/new")
    await world.restart()
    await world.talk(4)
    assert (world.notices, len(summaries(world))) == ([], 1)
    await world.say("/notices on")
    await world.stop()
    await world.start(profile=SMALL, chats={f"telegram:{ADMIN}": {"notices": False}})
    await world.talk(2)
    assert len(world.notices) == 1


async def test_export_sends_the_chat_as_a_file(world):
    await bury(world)
    await world.say("/export")
    name, data = world.telegram.sent[-1].file
    assert name == f"telegram_{ADMIN}.jsonl"
    assert any(FACT in str(json.loads(line)) for line in data.splitlines())


async def test_forget_asks_first_then_leaves_no_byte_and_spares_other_chats(world):
    await bury(world, SMALL, "the word is xylophone")
    await world.say("/pin xylophone")
    await world.say("/checkpoint xylophone")
    world.put_file("f", "xylophone")
    await world.say("mine", user=MEMBER)
    assert await world.say("/forget") == [texts.CONFIRM_FORGET]
    assert "xylophone" in (await world.say("/search xylophone"))[0]
    assert await world.say("/forget confirm") == [texts.FORGOTTEN]
    files = [path for path in world.data.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"xylophon" in path.read_bytes()] == []
    await world.say("hello")
    assert len(world.last.messages) == 1
    await world.say("again", user=MEMBER)
    assert len(world.last.messages) == 3
