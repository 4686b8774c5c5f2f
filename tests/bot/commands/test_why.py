"""/why, through the whole daemon."""

from bot.texts import why as texts
from tests.runtime.chats.test_memory import CAT, remember
from tests.world import GROUP, MEMBER, calling

SHORT_VIEW = {"max_history_messages": 4, "compaction": {"strategy": "off"}}


async def why(world, **where):
    return "\n".join(await world.say("/why", **where))


async def test_it_lists_passages_notes_documents_and_calls_after_a_restart(world, tmp_path):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf" / "keys.md").write_text("Spare locker keys are at the desk.")
    agent = {"knowledge_dirs": [str(tmp_path / "shelf")]}
    await world.start(profile=SHORT_VIEW, agents={"default": agent})
    await world.say("My locker code is 4711.", name="Ana", date=int(world.clock.now()))
    await remember(world, CAT, {"name": "Ana"})
    await world.talk(4)
    await world.say("/pin Be kind.")
    world.model.respond = calling(
        ("search_knowledge", {"query": "locker"}),
        ("search_history", {"query": "4711"}),
        ("read_file", {"path": "none.txt"}),
    )
    await world.say("What is my locker code?")
    calls = len(world.model.requests)
    await world.restart()
    shown = await why(world)
    assert "“What is my locker code?”" in shown
    assert "• 3 Mar 2027, Ana: My locker code is 4711." in shown
    assert f"• #1 {CAT} (3 Mar 2027, " in shown
    assert "Documents:\n• keys.md" in shown
    assert "search_history(query: 4711)\n   – 3 Mar 2027, " in shown
    assert "read_file(path: none.txt), which failed" in shown
    assert "• 1 pin" in shown
    assert len(world.model.requests) == calls


async def test_it_follows_undo_new_and_deleted_notes(world):
    await world.start()
    assert await why(world) == texts.NO_ANSWER
    await world.say("first")
    assert "No recalled passage" in await why(world)
    await remember(world, CAT)
    await world.say("third")
    await world.say("/memory delete 1")
    shown = await why(world)
    assert "Miso" not in shown
    assert "remember(" not in shown
    assert "1 note that has since been changed" in shown
    await world.say("/undo")
    assert "keep that" in await why(world)
    await world.say("/new")
    assert await why(world) == texts.NO_ANSWER


async def test_it_still_explains_an_answer_that_a_summary_has_replaced(world):
    await world.start(profile={"compaction": {"recent_keep": 2}})
    await world.talk(3, "remark {} " + "and so on " * 20)
    await world.say("/compact")
    assert "/summary" not in await why(world)
    await world.say("next")
    assert "The /summary of 3 Mar 2027" in await why(world)


async def test_in_a_group_any_member_may_ask_and_sees_only_the_groups_own(world):
    await world.start()
    await world.say("just chatting", chat=GROUP)
    await world.say(f"{world.telegram.mention} in public", chat=GROUP)
    await remember(world, CAT)
    shown = await why(world, user=MEMBER, chat=GROUP)
    assert "in public" in shown
    assert "not addressed to me" in shown
    assert "Miso" not in shown
    await world.say("/forget me confirm", chat=GROUP)
    assert await why(world, user=MEMBER, chat=GROUP) == texts.NO_ANSWER


async def test_long_lists_and_odd_arguments_stay_readable(world):
    await world.start()
    for number in range(texts.MOST_LINES + 1):
        await remember(world, f"fact {number}")
    await remember(world, CAT)
    write = ("write_file", {"content": "x\n" * 900, "path": "a.txt"})
    world.model.respond = calling(write, ("read_file", "{not json"))
    await world.say("write about my cat")
    shown = await why(world)
    assert f"Notes:\n• #14 {CAT}" in shown
    assert "And 2 more." in shown
    assert "…, path: a.txt)" in shown
    assert "read_file({not json)" in shown
