"""What needs an admin's yes: a stranger, and a command with no sandbox."""

import re

import pytest

from bot import texts
from bot.auth.pairing import LIFETIME, MOST_PENDING
from bot.texts import access
from tests.fakes.waiting import until
from tests.runtime.tools.using import use_sandbox
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, calling


@pytest.fixture(autouse=True)
async def no_sandbox(tmp_path, monkeypatch):
    await use_sandbox(False, tmp_path, monkeypatch)


async def knock(world, user=STRANGER):
    world.clock.advance(61)
    (answer,) = await world.say("hello", user=user, date=int(world.clock.now()))
    found = re.search(r"/approve (\w{6})$", answer)
    return found[1] if found else answer


async def test_a_stranger_is_let_in_by_a_code_for_good(world):
    await world.start()
    code = await knock(world)
    assert await knock(world) == code
    assert world.model.requests == []
    assert "Only the bot's admins" in (await world.say(f"/approve {code}", user=MEMBER))[0]
    await world.say(f"/approve {code}", user=STRANGER)
    assert f"/approve {code}" in (await world.say("/approve"))[0]
    await world.restart()
    await world.say(f"/approve {code.lower()}")
    assert world.telegram.texts(STRANGER)[-1] == access.WELCOME
    assert await world.say(f"/approve {code}") == [access.NO_SUCH_CODE]
    assert "already approved" in (await world.say(f"/deny {code}"))[0]
    await world.restart()
    assert await world.say("hi", user=STRANGER) == ["re: hi"]
    assert "admins" in (await world.say("/new", user=STRANGER, chat=GROUP))[0]


async def test_codes_are_few_last_an_hour_and_can_be_denied(world):
    await world.start()
    codes = [await knock(world, user) for user in range(1, MOST_PENDING + 1)]
    assert (await knock(world)).endswith(access.TOO_MANY_ASKING)
    assert await world.say("again", user=STRANGER, date=int(world.clock.now())) == []
    assert await world.say(f"/deny {codes[0]}") == [access.REFUSED]
    assert len(await knock(world)) == 6
    world.clock.advance(LIFETIME)
    assert await world.say(f"/approve {codes[1]}") == [access.NO_SUCH_CODE]
    assert await knock(world, 2) != codes[1]


async def test_in_a_crowd_the_first_get_codes_and_an_earlier_request_keeps_its_own(world):
    await world.start()
    code = await knock(world)
    world.clock.advance(61)
    crowd, now = range(1, 2 * MOST_PENDING), int(world.clock.now())
    for user in crowd:
        world.telegram.say("hello", user=user, date=now)
    await world.say("hello", user=STRANGER, date=now)
    with_code = [user for user in crowd if "/approve" in world.telegram.texts(user)[0]]
    assert with_code == list(range(1, MOST_PENDING))
    assert world.telegram.texts(STRANGER)[1].endswith(code)


async def test_there_is_no_code_in_a_group_or_with_pairing_off(world):
    await world.start()
    assert "/approve" not in (await world.say("/help", user=STRANGER, chat=GROUP))[0]
    await world.stop()
    await world.start(channels={"telegram": {"pairing": False}})
    assert await knock(world) == texts.stranger(f"telegram:{STRANGER}", None)
    assert world.rows("SELECT * FROM pairings") == []


async def asked_to_run(world, command="echo ran > proof", **where):
    world.model.respond = calling(("exec", {"command": command}))
    await world.start(tools={"exec": {"enabled": True}})
    await world.post(f"{world.telegram.mention} go", **where)
    return await until(lambda: next((s for s in world.telegram.sent if s.buttons), None))


def ran(world):
    return bool([*world.data.glob("workspaces/*/proof")])


async def test_a_members_command_waits_for_an_admins_button(world):
    question = await asked_to_run(world, user=MEMBER, chat=GROUP)
    assert question.chat == ADMIN
    assert "│ echo ran > proof" in question.text
    command = dict(question.buttons)["Run it"]
    assert "Only the bot's admins" in await world.ask(command, user=MEMBER, chat=GROUP)
    assert not ran(world)
    world.telegram.press("Run it")
    await until(lambda: "done" in world.telegram.texts(GROUP))
    assert ran(world)
    assert await world.say(command) == [access.NO_SUCH_CODE]


@pytest.mark.parametrize("ending", ["refused", "late", "stopped", "restarted"])
async def test_without_a_yes_nothing_runs_then_or_later(world, ending):
    question = await asked_to_run(world)
    if ending == "late":
        await until(lambda: world.clock.advance(60) or "done" in world.telegram.texts(ADMIN))
    elif ending == "restarted":
        await world.restart()
    else:
        await world.say("/stop" if ending == "stopped" else dict(question.buttons)["Refuse"])
    assert (await world.say(dict(question.buttons)["Run it"])).count(access.NO_SUCH_CODE) == 1
    assert not ran(world)


async def test_the_question_hides_nothing_of_the_command(world):
    question = await asked_to_run(world, "ls \u202e\r; rm x\n\nWithin 10 minutes")
    assert "│ ls \\u202e\\r; rm x\n│ \n│ Within" in question.text


async def test_forget_is_confirmed_by_a_button_with_the_pressers_rights(world):
    await world.start()
    await world.say(f"{world.telegram.mention} hi", chat=GROUP)
    await world.say("/forget", chat=GROUP)
    world.telegram.press("Erase it all", user=MEMBER)
    await until(lambda: "admins" in world.telegram.sent[-1].text)
    assert world.kinds()
    world.telegram.press("Erase it all")
    await until(lambda: world.telegram.sent[-1].text == texts.FORGOTTEN)
    assert world.kinds() == []
