"""An export by any release imports whole, and so does all that a chat can hold today.

`versions/1.jsonl` is the first release's own output, and is never edited. Its chat has a
checkpoint, a pin, a summary, a tool call with signed thinking, and an undone turn.
"""

import json
from pathlib import Path

import aiohttp
import pytest

from tests.bot.app.test_retention import WEEK, say, wait
from tests.bot.cli.test_sessions_cli import CHAT, sessions
from tests.bot.gateway.caller import Caller
from tests.fakes.openai_api import FakeOpenAI
from tests.world import MEMBER, SUMMARY, calling, everything

RELEASED = Path(__file__).parent / "versions" / "1.jsonl"
COPY = f"telegram:{MEMBER}"


def holds(new, old):
    """Whether it has every value of the old one. It may have more fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return new == old


async def copy(world, original, target):
    """Export and import a chat, and check that the copy's export differs only in its header."""
    first = (await sessions(world, "export", original)).out
    imported = await sessions(world, "import", "-", "--session", target, stdin=first)
    assert imported.code == 0, imported.err
    second = (await sessions(world, "export", target)).out
    assert second.splitlines()[1:] == first.splitlines()[1:]
    return first


async def test_the_first_releases_export_keeps_every_value_and_its_chat_goes_on(claude_world):
    world = claude_world
    assert (await sessions(world, "import", RELEASED)).code == 0
    again = (await sessions(world, "export", CHAT)).out.splitlines()
    for new, old in zip(again, RELEASED.read_text("utf-8").splitlines(), strict=True):
        assert holds(json.loads(new), json.loads(old)), old

    await world.start()
    assert await world.say("go on") == ["re: go on"]
    assert [message.text.rpartition("\n")[2] for message in world.last.messages] == [
        *(f"> {SUMMARY}", "> no nuts", "three", "re: three"),
        *("look", "", "lunch at noon", "done", "go on"),
    ]
    assert "4711" in (await world.say("/search locker"))[0]
    await world.say("/rewind early")
    await world.say("and now")
    assert "my locker code is 4711" in everything(world.last)


async def test_notes_a_quote_and_the_choice_of_model_come_along(world):
    async with FakeOpenAI(respond=lambda _: "from the other") as other:
        keys = {"kind": "openai", "model": other.model, "base_url": other.base_url}
        await world.start(providers={"cheap": keys | {"api_key": other.api_key}})
        world.model.respond = calling(("remember", {"note": "Ada is vegan."}), then="plum cake")
        await world.say("a dessert")
        await world.say("/model cheap")
        await world.say("this one", reply_to=world.telegram.sent[0])
        assert '"quoted": "plum cake"' in await copy(world, CHAT, COPY)

        assert "Ada is vegan." in (await world.say("/memory", user=MEMBER))[0]
        assert await world.say("/retry", user=MEMBER) == ["from the other"]
        assert "[In reply to:]\n> plum cake" in other.requests[-1].messages[-1].text

    await world.stop()
    world.model.respond = lambda _: "from its own"
    await world.start()  # a host that lacks the chosen provider
    assert await world.say("hi", user=MEMBER) == ["from its own"]


@pytest.mark.sqlite_only
async def test_a_gateway_chat_comes_back_under_its_own_id(world):
    async with aiohttp.ClientSession() as http:
        api = Caller(world, http)
        await api.start()
        await api.chat("my name is Ada")
        exported = await copy(world, "api:test", "api:copy")
        await world.stop()
        world.data.rename(world.folder / "old")
        assert (await sessions(world, "import", "-", stdin=exported)).code == 0
        await api.start()
        await api.chat("again")
    assert "my name is Ada" in everything(world.last)


async def test_a_chat_whose_entries_have_all_expired_keeps_its_pins(world):
    await world.start(limits=WEEK)
    await say(world, "old")
    await say(world, "/pin no nuts")
    await wait(world, 8)
    assert world.kinds() == []
    await copy(world, CHAT, COPY)
    await world.say("hi", user=MEMBER, date=int(world.clock.now()))
    assert "no nuts" in everything(world.last)
