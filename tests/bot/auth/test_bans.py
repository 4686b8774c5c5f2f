"""/allow, /ban and /unban, in a chat and on the command line."""

import pytest

from bot.auth.ids import AccessRefused, person_named
from bot.config.load import settings_from
from bot.texts import access, bans
from tests.bot.jobs.harness import HOUR, passing, schedule, states
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, Gate, everything, said

BOTH = ("telegram", "discord")
SNOWFLAKE = "80351110224678912"
OPEN_GROUP = {"telegram": {"allow_chats": [GROUP]}}


@pytest.mark.parametrize(
    ("typed", "platforms", "here", "person"),
    [
        ("7", BOTH, "telegram", "telegram:7"),
        ("7", ["discord"], "", "discord:7"),
        (" Telegram : 007.", BOTH, "discord", "telegram:7"),
        ('"telegram:7"', BOTH, "", "telegram:7"),
        ("<@!7>", BOTH, "telegram", "discord:7"),
        ("discord:@7", BOTH, "", "discord:7"),
        (SNOWFLAKE, BOTH, "telegram", f"discord:{SNOWFLAKE}"),
        ("matrix:@ann:example.org", ["matrix"], "", "matrix:@ann:example.org"),
    ],
)
def test_ids_as_people_give_them(typed, platforms, here, person):
    assert person_named(typed, platforms, here) == person


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *[(bad, "Name one person") for bad in ("", "@ann", "1 2", "*", "telegram:1:2", "<@&5>")],
        ("7", "telegram:7, discord:7"),
        ("console:main", "not connected"),
    ],
)
def test_what_is_no_id_is_refused_with_its_cause(typed, cause):
    with pytest.raises(AccessRefused, match=cause):
        person_named(typed, BOTH)


async def test_each_decision_acts_at_once_and_outlasts_a_restart(world):
    await world.start()
    await world.say("hi", user=STRANGER)
    assert access.WELCOME in await world.say(f"/allow {STRANGER}")
    for command, answers in (
        ("ban", []),
        ("unban", ["re: hi"]),
        ("ban", []),
        ("allow", ["re: hi"]),
    ):
        await world.say(f"/{command} {STRANGER}")
        assert await world.say("hi", user=STRANGER) == answers
        await world.restart()
        assert await world.say("hi", user=STRANGER) == answers


async def test_unban_lets_no_stranger_in_and_a_ban_ends_their_request(world):
    await world.start()
    await world.say("hi", user=STRANGER)
    await world.say(f"/ban {STRANGER}")
    assert await world.say("/approve") == [access.NOTHING_WAITING]
    assert await world.say("/unban") == [f"/unban telegram:{STRANGER}"]
    assert await world.say(f"/unban {STRANGER}") == [bans.unbanned(f"telegram:{STRANGER}")]
    assert "re: hi" not in await world.say("hi", user=STRANGER)


async def test_someone_who_never_wrote_is_allowed_quietly_and_can_be_denied(world):
    await world.start()
    assert await world.say(f"/allow {STRANGER}") == [bans.allowed(f"telegram:{STRANGER}")]
    assert await world.say("hi", user=STRANGER) == ["re: hi"]
    assert "no longer paired" in (await world.say(f"/deny telegram:{STRANGER}"))[0]
    assert "re: hi" not in await world.say("hi", user=STRANGER)
    assert await world.say(f"/allow {GROUP}") == [bans.is_a_group(f"telegram:{GROUP}")]


@pytest.mark.parametrize("command", ["allow", "ban", "unban"])
async def test_only_admins_decide(world, command):
    await world.start()
    told = await world.say(f"/{command} {STRANGER}", user=MEMBER)
    assert told == [access.not_an_admin(f"telegram:{MEMBER}")]


async def test_admins_wins_over_an_earlier_ban(world):
    await world.start()
    await world.say(f"/ban {MEMBER}")
    await world.daemon.reload(settings_from(world.config(admins=[f"telegram:{MEMBER}"])))
    assert await world.say("hi", user=MEMBER) == ["re: hi"]


async def test_a_ban_by_reply_wins_over_the_lists_and_nothing_is_overheard(world):
    await world.start(channels=OPEN_GROUP)
    await world.say("hello", user=MEMBER, chat=GROUP)
    told = await world.say("/ban", chat=GROUP, reply_to=world.telegram.said[-1])
    assert told == [bans.banned(f"telegram:{MEMBER}")]
    for text in ("buy coins", "@longthread_bot buy coins", "/help"):
        assert await world.say(text, user=MEMBER, chat=GROUP) == []
    await world.say("@longthread_bot news?", chat=GROUP)
    assert "coins" not in everything(world.last)


async def test_a_telegram_mention_of_someone_without_a_username(world):
    await world.start()
    ann = {"id": MEMBER, "is_bot": False, "first_name": "Ann"}
    entities = [{"type": "text_mention", "offset": 5, "length": 7, "user": ann}]
    assert await world.say("/ban Ann Lee", entities=entities) == [bans.banned(f"telegram:{MEMBER}")]


@pytest.mark.parametrize("slash", [False, True])
async def test_a_discord_mention(world, slash):
    await world.start(platforms=["discord"], admins=["discord:2001"])
    await (world.discord.slash("ban", "<@2002>") if slash else world.discord.say("/ban <@2002>"))
    await until(lambda: "discord:2002" in world.daemon.app.people.roster.bans)
    banned = await world.discord.say("hi", user=2002)
    chat = await world.discord.say("hi")
    await until(lambda: "re: hi" in world.discord.texts(chat))
    assert world.discord.texts(banned) == []


async def test_a_ban_stops_the_running_turn_and_the_queue_but_nobody_elses(world):
    await world.start(channels=OPEN_GROUP)
    world.model.respond = gate = Gate(lambda seen: "slow" in said(seen))
    await world.post("@longthread_bot slow", user=MEMBER, chat=GROUP)
    await gate.reached()
    await world.post("@longthread_bot queued coins", user=MEMBER, chat=GROUP)
    await world.post("overheard coins", user=MEMBER, chat=GROUP)
    await world.post("@longthread_bot mine", user=STRANGER, chat=GROUP)
    await world.say(f"/ban {MEMBER}")
    assert len(world.telegram.texts(GROUP)) == 1
    assert "mine" in everything(world.last)
    assert "coins" not in everything(world.last)


async def test_a_ban_ends_a_turn_that_waits_for_the_provider(world):
    await world.start()
    world.model.fail(503, retry_after=600)
    await world.say("hi", user=MEMBER)
    await world.say(f"/ban {MEMBER}")
    assert world.rows("SELECT 1 FROM inbox WHERE done = 0") == []
    assert len(world.model.requests) == 1


async def test_a_banned_persons_buttons_are_dead(world):
    await world.start()
    await world.say("hi", user=MEMBER)
    await world.say("/forget", user=MEMBER)
    question = world.telegram.sent[-1]
    await world.say(f"/ban {MEMBER}")
    world.telegram.press("Erase it all", MEMBER, under=question)
    await world.say("/whoami")
    assert "user" in world.kinds()


@pytest.mark.parametrize("running", [False, True])
async def test_a_ban_stops_their_jobs(world, running):
    await world.start()
    await schedule(world, {"user": MEMBER}, cron="@hourly")
    told = world.telegram.texts(MEMBER)
    if running:
        world.model.respond = gate = Gate(lambda seen: True)
        world.clock.advance(HOUR)
        await gate.reached()
    await world.say(f"/ban {MEMBER}")
    await passing(world, 0 if running else HOUR)
    assert (states(world), world.telegram.texts(MEMBER)) == (["skipped"], told)


async def cli(world, *words, **options):
    return await longthread(*words, "--config", world.config_file(), **options)


async def test_the_command_line_with_and_without_a_daemon(world):
    assert "is banned" in (await cli(world, "ban", str(MEMBER))).out
    await world.start()
    assert await world.say("hi", user=MEMBER) == []
    await cli(world, "unban", f"telegram:{MEMBER}")
    assert await world.say("hi", user=MEMBER) == ["re: hi"]
    refused = await cli(world, "ban", str(ADMIN))
    assert (refused.code, "cannot be banned" in refused.err) == (1, True)


async def test_a_console_beside_the_daemon_bans_at_once(world):
    await world.start()
    assert "is banned" in (await cli(world, "chat", stdin=f"/ban {MEMBER}")).out
    assert await world.say("hi", user=MEMBER) == []


async def test_the_number_that_allowed_someone_also_denies_them(world):
    await world.start()
    await world.say(f"/allow {STRANGER}")
    await world.say(f"/deny {STRANGER}")
    assert "not allowed" in (await world.say("hi", user=STRANGER))[0]


async def test_denying_someone_whom_a_group_lists_says_so(world):
    await world.start(channels={"telegram": {"group_allow_from": {str(GROUP): [STRANGER]}}})
    person = f"telegram:{STRANGER}"
    await world.say(f"/allow {person}")
    assert bans.still_admitted(person) in (await world.say(f"/deny {person}"))[0]
    assert await world.daemon.app.access.admitted_by(person) == ["group_allow_from"]


async def test_banning_a_group_does_not_claim_to_shut_out_its_members(world):
    await world.start()
    assert await world.say(f"/ban {GROUP}") == [bans.banned_chat(f"telegram:{GROUP}")]
