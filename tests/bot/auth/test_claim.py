"""/claim makes the first admin."""

import re

import pytest

from bot.auth.claim import MOST_OF_ALL, MOST_OF_ONE, WINDOW, claim_code
from bot.config.load import settings_from
from bot.texts import bans
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, everything


@pytest.fixture
async def code(world, caplog):
    await world.start(admins=[], platforms=["telegram", "discord"])
    return re.search(r"/claim (\w+)", caplog.text)[1]


def admins(world):
    return world.daemon.app.settings.admins


def is_stored(world, code):
    tables = ("inbox", "outbox", "transcript", "events")
    return code.lower() in str([world.rows(f"SELECT * FROM {t}") for t in tables]).lower()


@pytest.mark.parametrize("typed", ["/claim {}", "/CLAIM  `{}`.", "/claim@longthread_bot {}"])
async def test_the_code_makes_one_admin_for_good(world, code, typed):
    assert bans.HOW_TO_CLAIM in (await world.say("hi"))[0]
    assert await world.say(typed.format(code.lower())) == [bans.CLAIMED]
    assert await world.say(f"/claim {code}", user=STRANGER) == [bans.NOTHING_TO_CLAIM]
    assert world.rows("SELECT * FROM pairings") == []
    await world.daemon.reload(settings_from(world.config(admins=[])))
    assert admins(world) == {f"telegram:{ADMIN}"}
    await world.restart()
    assert await world.say(f"/claim {code}", user=MEMBER) == [bans.NOTHING_TO_CLAIM]
    assert await world.say("/allow 7") == [bans.allowed("telegram:7")]
    assert not is_stored(world, code)
    assert claim_code(settings_from(world.config(admins=[]))) == ""


async def test_the_code_of_init_is_the_daemons(world):
    code = claim_code(settings_from(world.config(admins=[])))
    assert (world.data / "claim.code").stat().st_mode & 0o077 == 0
    await world.start(admins=[])
    await world.restart()
    assert await world.say(f"/claim {code}") == [bans.CLAIMED]


async def test_there_is_no_code_beside_a_configured_admin(world, caplog):
    code = claim_code(settings_from(world.config(admins=[])))
    await world.start()
    assert "/claim" not in caplog.text
    assert await world.say(f"/claim {code}", user=STRANGER) == [bans.NOTHING_TO_CLAIM]


async def test_a_claimed_admin_on_discord_is_told_of_failures(world, code):
    chat = world.discord.dm(2009)
    await world.discord.slash("claim", code, user=2009)
    await until(lambda: "now my admin" in str(world.discord.texts(chat)))
    world.model.fail(401)
    await world.say("hi", user=MEMBER)
    assert "provider main is failing" in world.discord.texts(chat)[-1]


@pytest.mark.parametrize("accounts", [1, MOST_OF_ALL])
async def test_guessing_is_limited_across_accounts_and_restarts(world, code, accounts):
    for n in range(MOST_OF_ONE if accounts == 1 else MOST_OF_ALL):
        assert await world.say("/claim WRONG", user=ADMIN + n % accounts) == [bans.WRONG_CODE]
    await world.restart()
    assert await world.say(f"/claim {code}") == [bans.TOO_MANY_GUESSES]
    world.clock.advance(WINDOW)
    assert await world.say(f"/claim {code}") == [bans.CLAIMED]


@pytest.mark.parametrize("typed", ["/claim {}", "/cliam {}", "my log says: {}"])
async def test_a_code_that_a_group_has_seen_works_only_for_who_posted_it(world, code, typed):
    await world.say(typed.format(code.lower()), chat=GROUP)
    assert await world.say(f"/claim {code}", user=STRANGER, chat=GROUP) == [bans.CLAIM_IN_PRIVATE]
    assert not admins(world)
    await world.restart()
    assert await world.say(f"/claim {code}", user=STRANGER) == [bans.WRONG_CODE]
    assert await world.say(f"/claim {code}") == [bans.CLAIMED]


async def test_a_code_that_is_posted_during_a_lockout_is_kept_for_its_poster(world, code):
    for _ in range(MOST_OF_ONE):
        await world.say("/claim WRONG")
    assert await world.say(f"/claim {code}", chat=GROUP) == [bans.TOO_MANY_GUESSES]
    assert await world.say(f"/claim {code}", user=STRANGER) == [bans.WRONG_CODE]


async def test_a_code_that_is_pasted_or_quoted_reaches_no_model(world, code):
    await world.say(f"my log says: /claim {code}", user=MEMBER)
    await world.say(f"/cliam {code}", user=MEMBER)
    await world.say(f"/claim {code}", user=MEMBER)
    claim = world.telegram.said[-1]
    await world.restart()
    await world.say("what is this?", user=MEMBER, reply_to=claim)
    assert code not in everything(world.last)
    assert not is_stored(world, code)


async def test_the_last_admin_cannot_be_banned(world, code):
    await world.say(f"/claim {code}")
    me = f"telegram:{ADMIN}"
    assert await world.say(f"/ban {ADMIN}") == [bans.is_last_admin(me)]
    await world.daemon.reload(settings_from(world.config(admins=[f"telegram:{MEMBER}"])))
    assert await world.say(f"/ban {MEMBER}") == [bans.is_configured_admin(f"telegram:{MEMBER}")]
    assert await world.say(f"/ban {ADMIN}", user=MEMBER) == [bans.banned(me)]
    await world.say(f"/unban {ADMIN}", user=MEMBER)
    assert admins(world) == {f"telegram:{MEMBER}"}
