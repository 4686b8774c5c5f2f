"""Deciding a pairing request from the console, and after it has been decided."""

import pytest

from bot.auth.client import call
from bot.config.load import settings_from
from bot.texts import access
from bot.texts.pairing import TOLD_LATER
from runtime.errors import StartError
from tests.bot.cli.test_pairing_cli import PERSON, knock, pairing
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import STRANGER


async def console(world, line, **options):
    return (await longthread("chat", "--config", world.config_file(**options), stdin=line)).out


async def test_declining_an_approved_code_says_so_everywhere_and_revokes_nobody(world):
    code = await knock(world)
    await world.say(f"/approve {code}")
    assert "already approved" in (await world.say(f"/deny {code.lower()}"))[0]
    declined = await pairing(world, "revoke", code)
    assert (declined.code, "already approved" in declined.err) == (1, True)
    with pytest.raises(StartError, match="already approved"):
        await call(settings_from(world.config()), "pairing/revoke", person=code)
    assert await world.say("hi", user=STRANGER) == ["re: hi"]
    assert "no longer paired" in (await world.say(f"/deny {PERSON}"))[0]
    assert "re: again" not in await world.say("again", user=STRANGER)


@pytest.mark.parametrize("platforms", [["telegram"], []], ids=["with", "without the bot's token"])
async def test_approval_in_a_console_beside_the_daemon_tells_the_person_at_once(world, platforms):
    code = await knock(world)
    assert "may now talk to me" in await console(world, f"/approve {code}", platforms=platforms)
    await until(lambda: access.WELCOME in world.telegram.texts(STRANGER))
    await world.daemon.settled()
    await world.restart()
    assert await world.say("hi", user=STRANGER) == ["re: hi"]
    assert world.telegram.texts(STRANGER).count(access.WELCOME) == 1


async def test_approval_in_a_console_alone_says_when_the_person_will_be_told(world):
    code = await knock(world)
    await world.stop()
    assert TOLD_LATER in await console(world, f"/approve {code}")
    await world.start()
    await until(lambda: access.WELCOME in world.telegram.texts(STRANGER))


async def test_a_console_that_the_daemon_refuses_says_so_and_the_request_still_waits(world):
    code = await knock(world)
    told = await console(world, f"/approve {code}", gateway={"token": "not-the-daemons"})
    assert "refused the gateway's token" in told
    assert world.rows("SELECT approved_at FROM pairings") == [(None,)]
