"""/link and /unlink, between Telegram and Discord."""

import re

import pytest

from bot.texts import links as texts
from runtime.chats.links import (
    CODE_LIFETIME,
    MISS_WINDOW,
    MOST_CHATS,
    MOST_MISSES,
    DirectChat,
    LinkRefusal,
    Links,
)
from tests.bot.app.test_retention import WEEK, wait
from tests.bot.jobs.harness import passing
from tests.fakes.waiting import until
from tests.runtime.chats.test_memory import CAT, listed, remember
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, calling, chatty, everything

BOTH = ("telegram", "discord")
WRONG = texts.refused(LinkRefusal.WRONG_CODE)


async def on_discord(world, text):
    """Say something in a direct chat, and return the reply."""
    chat = world.discord.dm(2001)
    before = len(world.discord.texts(chat))
    await world.discord.say(text, name="Ana")
    await until(lambda: world.discord.texts(chat)[before:])
    await world.daemon.settled()
    return world.discord.texts(chat)[before]


async def new_code(world, **where):
    (offer,) = await world.say("/link", **where)
    return re.search(r"^/link \w+$", offer, re.MULTILINE)[0]


@pytest.fixture
async def linked(world):
    await world.start(platforms=BOTH, limits=WEEK)
    await remember(world, CAT)
    await on_discord(world, await new_code(world))
    return world


async def test_both_sides_are_told_and_share_their_notes_across_restarts(world):
    await world.start(platforms=BOTH)
    await remember(world, CAT)
    code = await new_code(world)
    await world.restart()
    assert f"on Telegram (telegram:{ADMIN})" in await on_discord(world, code.lower())
    assert "linked to Ana on Discord (discord:2001)" in world.telegram.texts(ADMIN)[-1]
    assert await world.say(code, user=MEMBER) == [WRONG]
    await world.restart()
    world.model.respond = calling(("remember", {"note": "Ana is vegan."}))
    await on_discord(world, "I am vegan")
    assert CAT in world.last.system
    world.model.respond = chatty
    await world.say("hi")
    assert "vegan" in world.last.system
    assert "vegan. (3 Mar 2027, said by Ana, Discord)" in (await world.say("/memory"))[0]


async def test_the_other_chats_history_is_recalled_and_searched_until_unlink(linked):
    await linked.say("My locker code is 4711.", name="Ana", date=int(linked.clock.now()))
    linked.model.respond = calling(("search_history", {"query": "locker"}))
    await on_discord(linked, "What is my locker code?")
    asked, _, result = linked.last.messages[-3:]
    assert "4711" in asked.text
    assert "4711" in result.text
    shown = await on_discord(linked, "/why")
    for mark in "•–":
        assert f"{mark} 3 Mar 2027 (Telegram), Ana: My locker code is 4711." in shown
    for text in ("/unlink", "/new", "What is my locker code?"):
        await on_discord(linked, text)
    assert "4711" not in linked.last.messages[-3].text


async def test_a_job_sees_the_linked_chats_notes(linked):
    linked.model.respond = calling(("schedule", {"action": "add", "prompt": "go", "delay": "1h"}))
    await on_discord(linked, "later")
    linked.model.respond = chatty
    await passing(linked, 3600)
    assert "schedule" not in linked.last.tools
    assert CAT in linked.last.system


async def test_nothing_reaches_a_group_or_another_person(linked):
    world, before = linked, len(linked.model.requests)
    world.model.respond = calling(("search_history", {"query": "keep"}))
    replies = await world.say(f"{world.telegram.mention} what did I keep?", chat=GROUP)
    replies += await world.say("what did I keep?", user=MEMBER)
    for command in ("/memory", "/why", "/search keep that"):
        replies += await world.say(command, chat=GROUP)
    sent = [seen.system + everything(seen) for seen in world.model.requests[before:]]
    assert not any("Miso" in text or "keep that" in text for text in [*sent, *replies])


async def test_a_code_is_refused_in_a_group_and_void_once_it_was_there(world):
    await world.start()
    assert await world.say("/link", chat=GROUP) == [texts.DIRECT_ONLY]
    code = await new_code(world)
    assert await world.say(code, chat=GROUP) == [texts.CODE_IN_GROUP]
    assert await world.say(code, user=MEMBER) == [WRONG]
    code = await new_code(world)
    await world.say(f"oops, what is {code}?", chat=GROUP)
    assert await world.say(code, user=MEMBER) == [WRONG]


async def test_a_code_ends_with_its_time_a_newer_code_or_unlink(world):
    await world.start()
    old, code = await new_code(world), await new_code(world)
    assert await world.say(old, user=MEMBER) == [WRONG]
    assert await world.say(code) == [texts.refused(LinkRefusal.SAME_CHAT)]
    assert "linked" not in (await world.say(code, user=STRANGER))[0]
    world.clock.advance(CODE_LIFETIME)
    assert await world.say(code, user=MEMBER) == [WRONG]
    code = await new_code(world)
    assert await world.say("/unlink") == [texts.CODE_WITHDRAWN]
    assert await world.say(code, user=MEMBER) == [WRONG]
    assert await world.say("/unlink") == [texts.NOT_LINKED]


async def test_guessing_is_stopped_and_neither_a_restart_nor_forget_resets_that(world):
    await world.start()
    code = await new_code(world)
    for _ in range(MOST_MISSES):
        assert await world.say("/link AAAAAAAA", user=MEMBER) == [WRONG]
    await world.say("/forget confirm", user=MEMBER)
    await world.restart()
    assert await world.say(code, user=MEMBER) == [texts.refused(LinkRefusal.TOO_MANY_MISSES)]
    world.clock.advance(MISS_WINDOW)
    assert "now linked" in (await world.say(await new_code(world), user=MEMBER))[0]


async def test_unlinking_from_either_side_ends_it_for_both(linked):
    await on_discord(linked, "hi")
    assert "no longer linked to Ana" in (await linked.say("/unlink"))[0]
    assert "no longer linked" in linked.discord.texts(linked.discord.dm(2001))[-1]
    await on_discord(linked, "hi")
    assert CAT not in linked.last.system
    assert await listed(linked) == [CAT]


async def test_forgetting_one_side_unlinks_it_and_leaves_the_other_its_own(linked):
    linked.model.respond = calling(("remember", {"note": "Ana is vegan."}))
    await on_discord(linked, "I am vegan")
    assert texts.COPIES_STAY in (await linked.say("/forget"))[0]
    await linked.say("/forget confirm")
    assert "was erased" in linked.discord.texts(linked.discord.dm(2001))[-1]
    assert not any(b"Miso" in file.read_bytes() for file in linked.data.glob("longthread.db*"))
    assert await listed(linked) == []
    assert "Ana is vegan." in await on_discord(linked, "/memory")
    assert not linked.rows("SELECT name FROM marks WHERE name LIKE 'link:%'")


async def test_a_note_is_corrected_or_deleted_from_the_other_side(linked):
    await remember(linked, "Ana is vegan.")
    await on_discord(linked, "/memory edit 1 The cat is Tofu.")
    await linked.restart()
    assert sorted(await listed(linked)) == ["Ana is vegan.", "The cat is Tofu."]
    await on_discord(linked, "/memory delete all")
    assert await listed(linked) == []
    await linked.say("/unlink")
    assert await listed(linked) == []


async def test_retention_keeps_the_link_and_the_notes(linked):
    await wait(linked, 8)
    assert not linked.kinds()
    await on_discord(linked, "hi")
    assert CAT in linked.last.system


async def test_a_person_who_is_no_longer_allowed_shares_nothing(world):
    await world.start(platforms=BOTH)
    await remember(world, CAT, {"user": MEMBER})
    await on_discord(world, await new_code(world, user=MEMBER))
    await world.stop()
    await world.start(platforms=BOTH, channels={"telegram": {"allow_from": []}})
    await on_discord(world, "hi")
    assert CAT not in world.last.system


def test_a_third_chat_joins_all_and_one_that_leaves_leaves_the_rest_linked():
    links, chats = Links(), [DirectChat(f"a:{n}", f"a:{n}", "") for n in range(MOST_CHATS + 1)]
    results = [links.redeem(chat, links.offer(chats[0], 0), 0) for chat in chats[1:]]
    assert results == [*[None] * (MOST_CHATS - 1), LinkRefusal.TOO_MANY_CHATS]
    assert links.redeem(chats[1], links.offer(chats[2], 0), 0) is LinkRefusal.ALREADY_LINKED
    links.leave("a:0")
    assert set(links.others("a:1")) == set(chats[2:-1])
    assert not links.others("a:0")
