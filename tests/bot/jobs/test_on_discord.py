"""Jobs and time zones on Discord, whose ids show neither a chat's server nor its person."""

import pytest

from bot.config.load import settings_from
from tests.bot.jobs.harness import HOUR, passing, start, states
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.discord_rest import _json
from tests.fakes.waiting import until
from tests.world import calling, chatty

MAKER, ROLE, ELSEWHERE = 7, 31, 555
GUILD, CHANNEL, THREAD = FakeDiscord.guild, FakeDiscord.channel, FakeDiscord.thread


class Discord(FakeDiscord):
    """It also describes a channel on request, an archived thread included."""

    def _app(self):
        app = super()._app()
        app.router.add_get(r"/api/v10/channels/{id:\d+}", self._get_channel, name="channel")
        return app

    async def _get_channel(self, request):
        number = int(request.match_info["id"])
        found = self._thread(number, CHANNEL) if number == THREAD else self._channel(number, "c")
        return _json(found | {"guild_id": str(GUILD)})


@pytest.fixture
async def dc(world):
    async with Discord() as world.discord:
        world.discord.now = world.clock.now
        yield world.discord
        await world.stop()


def options(**lists):
    return {"platforms": ["discord"], "admins": ["discord:2001"], "channels": {"discord": lists}}


async def say(world, text, *who):
    """Returns the answer."""
    dc = world.discord
    before = len(dc.sent)
    world.clock.advance(1)
    await dc.say(text, *who)
    await until(lambda: any(not sent.silent for sent in dc.sent[before:]))
    await world.daemon.settled()
    return dc.sent[-1].text


async def make_job(world, chat, **lists):
    await world.start(**options(**lists))
    order = {"action": "add", "prompt": "stretch", "cron": "0 * * * *"}
    world.model.respond = calling(("schedule", order))
    await say(world, f"{world.discord.mention} remind me", MAKER, chat, [ROLE])
    world.model.respond = chatty


async def reload(world, **lists):
    await world.daemon.reload(settings_from(world.config(**options(**lists))))


@pytest.mark.parametrize("known_by", ["both", "discord alone", "the last message alone"])
@pytest.mark.parametrize(
    ("chat", "lists", "state"),
    [
        (CHANNEL, {"allow_chats": [ELSEWHERE]}, "skipped"),
        (THREAD, {"allow_chats": [FakeDiscord.other_channel], "allow_roles": [99]}, "skipped"),
        (THREAD, {"allow_chats": [CHANNEL]}, "ok"),
        (CHANNEL, {"allow_chats": [ELSEWHERE], "allow_roles": [ROLE]}, "ok"),
    ],
)
async def test_a_job_runs_only_while_a_grant_covers_it(world, dc, chat, lists, state, known_by):
    await make_job(world, chat, allow_chats=[GUILD, ELSEWHERE])
    await world.stop()
    if known_by == "discord alone":  # as for a job of an earlier release, in an archived thread
        world.change("DELETE FROM marks WHERE name LIKE 'seen:%'")
        dc.threads.clear()
    await world.start(**options(**lists))
    if known_by == "the last message alone":
        dc.fail(503, times=9, on="member")
    dc.threads[THREAD] = CHANNEL  # a post would open it again
    await passing(world, HOUR)
    assert states(world) == [state]


@pytest.mark.parametrize("change", ["server", "role", "member"])
async def test_a_running_job_stops_with_no_further_message(world, dc, change):
    lists = {"allow_roles": [ROLE]} if change == "role" else {"allow_chats": [GUILD, ELSEWHERE]}
    await make_job(world, CHANNEL, **lists)
    await passing(world, HOUR)
    if change == "server":
        await reload(world, allow_chats=[ELSEWHERE])
    elif change == "role":
        dc.members[MAKER] = []
    else:
        del dc.members[MAKER]
    await passing(world, HOUR)
    await passing(world, HOUR)
    assert states(world) == ["ok", "skipped"]
    assert "was not run" in dc.visible(dc.dm(2001))[-1].text


@pytest.mark.parametrize("set_in", [None, CHANNEL], ids=["the direct chat", "a server"])
async def test_a_persons_zone_is_their_direct_chats_and_no_servers(world, dc, set_in):
    await world.start(**options())
    await say(world, "pears")
    await say(world, f"{dc.mention} pears", 2001, CHANNEL)
    await say(world, "/tz tokyo", 2001, set_in)
    assert " 21:00" in await say(world, "/search pears")
    assert " 12:00" in await say(world, "/search pears", 2001, CHANNEL)
    await world.restart()
    assert " 21:00" in await say(world, "/search pears")
    world.model.respond = calling(("schedule", {"action": "add", "prompt": "tea", "at": "22:00"}))
    await say(world, "remind me")
    await passing(world, HOUR)
    assert states(world) == ["ok"]


async def test_a_configured_job_reaches_a_person_by_their_own_id(world, dc):
    job = {"name": "tea", "every": "1h", "prompt": "tea time", "deliver_to": "Discord:@02002"}
    await start(world, job, **options())
    await passing(world, HOUR)
    assert [sent.text for sent in dc.sent] == ["re: tea time"]
    await say(world, "hello", 2002)
    assert dc.sent[0].chat == dc.sent[-1].chat
    await passing(world, HOUR)
    await say(world, "what was that?", 2002)
    assert "re: tea time" in world.last.messages[-1].text
