"""A provider that stays down: the chat is told once, and answered when it is back."""

import pytest

from bot import texts
from runtime.chats.postponing import LONGEST_WAIT, RETRY_EVERY
from runtime.providers.base import Fault, ProviderError
from tests.fakes.model import Answer, Refusal
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, chatty, everything, is_alarm, rounds_made

MENTION = "@longthread_bot hi"
OPEN_GROUP = {"channels": {"telegram": {"allow_chats": [GROUP]}}}


def down(seen):
    raise Refusal("Service unavailable", 503)


@pytest.fixture
async def out(world):
    """With one message waiting."""
    world.model.respond = down
    await world.start(**OPEN_GROUP)
    assert await world.say("one") == [texts.POSTPONED]
    return world


async def later(world, seconds=RETRY_EVERY):
    sent, asked = len(world.telegram.sent), len(world.model.requests)
    world.clock.advance(seconds)
    await until(lambda: len(world.model.requests) > asked)
    await world.daemon.settled()
    return [message.text for message in world.telegram.sent[sent:] if not is_alarm(message.text)]


async def test_it_is_answered_within_the_stated_time_and_told_only_once(out):
    asked = len(out.model.requests)
    for _ in range(5):
        assert await later(out) == []
    assert len(out.model.requests) == asked + 5
    out.model.respond = chatty
    assert await later(out) == ["re: one"]
    assert out.kinds() == ["user", "assistant"]


async def test_later_messages_keep_their_order_and_restarts_lose_nothing(out):
    assert await out.say("two") == []
    for _ in range(4):
        await out.restart()
        await out.daemon.settled()
    out.model.respond = chatty
    assert await out.say("three") == ["re: one", "re: two", "re: three"]
    assert out.telegram.texts(ADMIN).count(texts.POSTPONED) == 1


async def test_after_six_hours_it_gives_up_and_says_so(out):
    assert await later(out, LONGEST_WAIT) == [texts.failure(ProviderError(Fault.UNAVAILABLE, ""))]
    out.model.respond = chatty
    assert await out.say("/retry") == ["re: one"]


@pytest.mark.parametrize("command", ["/stop", "/undo", "/new", "/forget confirm"])
async def test_a_command_is_not_kept_waiting_and_can_call_it_off(out, command):
    assert len(await out.say(command)) == 1
    out.model.respond = chatty
    assert await out.say("two") == ["re: two"]
    assert not out.rows("SELECT 1 FROM inbox WHERE done = 0")


async def test_forget_takes_what_waited_behind_it_too(out):
    await out.say("my secret")
    await out.say("/forget confirm")
    out.model.respond = chatty
    assert await out.say("two") == ["re: two"]
    assert "secret" not in everything(out.last)


async def test_retry_while_it_waits_draws_one_answer(out):
    assert await out.say("/retry") == [texts.POSTPONED]
    out.model.respond = chatty
    assert await later(out) == ["re: one"]
    assert not out.rows("SELECT 1 FROM inbox WHERE done = 0")


async def test_switching_the_model_has_it_answered(world):
    async with FakeOpenAI(respond=lambda seen: "from the other") as other:
        keys = {"kind": "openai", "model": "m", "base_url": other.base_url}
        world.model.respond = down
        await world.start(providers={"other": keys | {"api_key": other.api_key}})
        await world.say("one")
        assert (await world.say("/model other"))[1:] == ["from the other"]


async def test_a_turn_goes_on_where_it_was(world):
    write = Answer("Saving.", [("write_file", {"path": "a", "content": "b"})])
    world.model.respond = lambda seen: down(seen) if rounds_made(seen) else write
    await world.start()
    assert await world.say("save") == ["Saving.", texts.POSTPONED]
    world.model.respond = lambda seen: "Saved."
    assert await later(world) == ["Saved."]
    assert world.kinds() == ["user", "assistant", "tool_result", "assistant"]


async def test_retry_after_holds_when_someone_writes_again(world):
    await world.start()
    world.model.fail(429, retry_after=600)
    assert await world.say("one") == [texts.POSTPONED]
    assert await world.say("two") == []
    assert len(await world.say("/pins")) == 1
    assert len(world.model.requests) == 1
    assert await later(world, 600) == ["re: one", "re: two"]


async def test_in_a_group_talk_is_kept_and_only_the_asker_can_stop_it(out):
    await out.say(MENTION, chat=GROUP, user=MEMBER)
    await out.say("the ferry is late", chat=GROUP, user=1003)
    assert await out.say("/stop", chat=GROUP, user=1003) == [texts.NOT_YOURS_TO_STOP]
    assert await out.say("/stop", chat=GROUP, user=MEMBER) == [texts.STOPPED]
    out.model.respond = chatty
    await out.say(MENTION, chat=GROUP, user=1003)
    assert "the ferry is late" in everything(out.last)


async def test_in_a_group_anyone_may_retry_their_own_message_and_no_other(world):
    await world.start(**OPEN_GROUP)
    world.model.fail(401)
    await world.say(MENTION, chat=GROUP, user=MEMBER)
    refusal = texts.admins_only("retry", "telegram:1003")
    assert await world.say("/retry", chat=GROUP, user=1003) == [refusal]
    assert (await world.say("/retry", chat=GROUP, user=MEMBER))[0].startswith("re:")


async def test_retry_and_then_a_restart_draw_one_answer(out):
    await out.say("/retry")
    await out.stop()
    out.model.respond = chatty
    await out.restart()
    await out.daemon.settled()
    told = [text for text in out.telegram.texts(ADMIN) if not is_alarm(text)]
    assert told == [texts.POSTPONED, texts.POSTPONED, "re: one"]
