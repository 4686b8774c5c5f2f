"""Long-term notes, through the whole daemon."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import texts
from runtime.context import notes
from runtime.tokens import estimate_tokens
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.process import longthread
from tests.runtime.chats.test_compaction import SMALL, summaries
from tests.world import (
    ADMIN,
    GROUP,
    MEMBER,
    SUMMARY,
    Gate,
    calling,
    chatty,
    everything,
    wants_summary,
)

CAT = "Ana's cat is called Miso."


async def remember(world, note, where=None, **more):
    world.model.respond = calling(("remember", {"note": note, **more}))
    await world.say(f"{world.telegram.mention} keep that", **where or {})
    world.model.respond = chatty
    return last_result(world)


def last_result(world):
    """A summary may have been asked for since."""
    ends = (seen.messages[-1] for seen in reversed(world.model.requests))
    return next(message.text for message in ends if message.role == "tool")


async def listed(world, **where):
    """The texts that /memory lists, without their dates and sources."""
    (shown,) = await world.say("/memory", **where)
    return re.findall(r"^\d+\. (.*?)(?: \(\d+ \w+ \d{4}, .*\))?$", shown, re.MULTILINE)


async def test_a_note_leaves_the_prefix_alone_and_enters_the_prompt_at_new(any_world):
    world = any_world
    await world.start()
    assert await remember(world, CAT) == "Noted as number 1."
    await world.say("hi")
    assert len({seen.system for seen in world.model.requests}) == 1
    await world.say("/new")
    await world.restart()
    await world.say("hi")
    assert world.last.system.endswith(f"\n> 1. [2027-03-03, User1001] {CAT}")
    assert CAT not in everything(world.last)
    await world.say("hi", user=MEMBER)
    assert CAT not in world.last.system


async def test_a_compaction_saves_facts_within_its_own_call(any_world):
    world, answer = any_world, f"{SUMMARY}\n\n**[notes]**\n- {CAT}\n- Ana lives in Porto.\n"
    await world.start(profile=SMALL)
    await remember(world, CAT)
    world.model.respond = lambda seen: answer if wants_summary(seen) else "ok"
    await world.talk(3)
    assert len(summaries(world)) == 1
    assert world.last.system.count(CAT) == 1
    assert world.last.system.endswith("] Ana lives in Porto.")
    assert await world.say("/summary") == [texts.summary(SUMMARY)]
    assert "Notes: " in (await world.say("/context"))[0]


async def test_a_note_made_while_a_summary_is_written_is_kept(world):
    await world.start(profile=SMALL)
    world.model.respond = gate = Gate(wants_summary, calling(("remember", {"note": "one"})))
    await world.say("a")
    await world.ask("b")
    await gate.reached()
    world.model.respond = calling(("remember", {"note": "two"}))
    await world.ask("c")
    gate.opened.set()
    await world.daemon.settled()
    assert await listed(world) == ["one", "two"]


async def test_deleting_takes_effect_at_once_and_no_rewind_brings_it_back(world):
    await world.start()
    await remember(world, CAT)
    await remember(world, "Ana is vegan.")
    await world.say("/new")
    await world.say("/checkpoint")
    assert await world.say("/memory delete 3") == [texts.MEMORY_USAGE]
    assert await world.say("/memory delete 1") == [texts.notes_deleted([CAT])]
    for command in ("/whoami", "/rewind"):
        await world.say(command)
        await world.say("hi")
        assert CAT not in world.last.system
        assert "vegan" in world.last.system
    await world.say("/forget confirm")
    assert await world.say("/memory") == [texts.NO_NOTES]


@pytest.mark.parametrize("how", ["deleted", "replaced", "deleted meanwhile"])
async def test_a_summary_does_not_bring_back_a_note_that_was_taken_away(world, how):
    await world.start(profile={"compaction": {"recent_keep": 2}})
    await remember(world, CAT)
    if how == "deleted meanwhile":  # its call is no longer in view
        await world.say("/new")
    await world.talk(3, "a long remark " * 20)
    if how == "replaced":
        await remember(world, "Ana has no cat.", replaces="Miso")
    elif how == "deleted":
        await world.say("/memory delete 1")
    world.model.respond = gate = Gate(wants_summary, lambda _: f"{SUMMARY}\n[notes]\n{CAT}\nNew.")
    await world.post("/compact")
    await gate.reached()
    if how == "deleted meanwhile":
        await world.post("/memory delete 1")
        await until(lambda: texts.notes_deleted([CAT]) in world.telegram.texts(ADMIN))
    gate.opened.set()
    await world.daemon.settled()
    (shown,) = await world.say("/memory")
    assert "New." in shown
    assert CAT not in shown


async def test_a_note_stays_in_the_models_sight_when_its_turn_is_undone(claude_world):
    world = claude_world
    await world.start()
    world.model.respond = lambda _: Answer("ok", reasoning="signed over a prompt without notes")
    await world.say("hi")
    await remember(world, CAT, replaces=None)
    await world.say("/undo")
    await world.say("hi")
    assert CAT in world.last.system
    assert not world.model.refused


async def test_in_a_group_anyone_reads_them_and_only_admins_delete(world):
    await world.start()
    await remember(world, CAT, {"user": MEMBER, "chat": GROUP})
    assert await listed(world, user=MEMBER, chat=GROUP) == [CAT]
    assert "admins" in (await world.say("/memory delete all", user=MEMBER, chat=GROUP))[0]
    assert await world.say("/memory delete all", chat=GROUP) == [texts.notes_deleted([CAT])]


async def test_full_notes_refuse_more_until_one_is_replaced(world):
    await world.start(profile={"max_context_tokens": 2500})
    results = [await remember(world, f"fact {n} " + "x" * 380) for n in range(3)]
    assert results[0] == "Noted as number 1."
    assert "full" in results[2]
    assert "exactly one" in await remember(world, "short", replaces="no such words")
    assert await remember(world, "short", replaces="FACT 0") == "Noted as number 1."
    assert "400 characters" in await remember(world, "y" * 401)
    (shown,) = await world.say("/memory")
    assert "short" in shown
    assert "fact 0" not in shown


async def test_notes_travel_with_an_export(world, tmp_path):
    await world.start()
    await remember(world, CAT)
    config, file = ("--config", world.config_file()), tmp_path / "chat.jsonl"
    file.write_text((await longthread("sessions", "export", "telegram:1001", *config)).out)
    await longthread("sessions", "import", file, "--session", f"telegram:{MEMBER}", *config)
    assert await world.say("/memory", user=MEMBER) == await world.say("/memory")
    assert await listed(world, user=MEMBER) == [CAT]


@given(st.lists(st.lists(st.text(max_size=500))), st.integers(0, 300))
def test_notes_stay_bounded_single_lines_and_none_makes_way(rounds, room):
    kept = ()
    for new in rounds:
        before, kept = kept, notes.added(kept, new, room)
        assert kept[: len(before)] == before
    assert sum(map(estimate_tokens, kept)) <= room
    assert all(len(note.splitlines()) == 1 for note in kept)
    assert len(set(kept)) == len(kept)


async def test_a_note_stays_in_the_models_sight_when_its_turn_is_trimmed(world):
    await world.start(profile={"max_history_messages": 6, "compaction": {"strategy": "off"}})
    await remember(world, CAT)
    await world.talk(8)
    assert CAT in world.last.system
