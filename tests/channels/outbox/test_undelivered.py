"""A reply that the platform will not take, told apart from an outage."""

import math

import pytest

from bot.texts import delivery as texts
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER, said

NOTICE = texts.REPLY_NOT_DELIVERED


class Side:
    """A member's direct chat and an admin's, on either platform."""

    def __init__(self, world, platform):
        self.world, self.platform = world, platform
        self.fake = getattr(world, platform)
        on_telegram = platform == "telegram"
        self.member = MEMBER if on_telegram else self.fake.dm(2002)
        self.admin = ADMIN if on_telegram else self.fake.dm(2001)
        self.session = f"{platform}:{self.member}"

    async def post(self, text):
        world, query = self.world, "SELECT count(*) FROM inbox WHERE done != 0"
        before = world.rows(query)
        if self.platform == "telegram":
            self.fake.say(text, MEMBER)
        else:
            await self.fake.say(text, 2002)
        await until(lambda: world.rows(query) > before)

    async def say(self, *lines):
        for line in lines:
            await self.post(line)
        await until(lambda: not self.world.rows("SELECT 1 FROM outbox WHERE refused IS NULL"))
        await self.world.daemon.settled()
        return self.fake.texts(self.member)

    def choke_on(self, word, status=500):
        self.fake.chokes = lambda fields: word in str(dict(fields)) and status

    @property
    def reports(self):
        return self.fake.texts(self.admin)

    @property
    def set_aside(self):
        return [t for (t,) in self.world.rows("SELECT text FROM outbox WHERE refused IS NOT NULL")]


@pytest.fixture(params=["telegram", "discord"])
async def side(world, request):
    world.discord.now = world.clock.now
    world.model.respond = said
    quiet = {request.param: {"previews": False}}
    admins = [f"telegram:{ADMIN}", "discord:2001"]
    await world.start(platforms=[request.param], admins=admins, channels=quiet)
    world.clock.advance(1)
    return Side(world, request.param)


@pytest.mark.parametrize("status", [500, 502, 503, 400])
async def test_one_reply_that_fails_is_set_aside_in_time_and_both_are_told(world, side, status):
    side.choke_on("poison", status)
    began = world.clock.now()
    assert await side.say("poison", "next") == [NOTICE, "next"]
    assert world.clock.now() - began <= (120 if status >= 500 else 0)
    assert (side.reports, side.set_aside) == ([texts.not_delivered(side.session)], ["poison"])
    await world.restart()
    assert await side.say("again") == [NOTICE, "next", "again"]


async def test_a_reply_that_fails_for_its_styling_arrives_plain_with_its_links(side):
    side.fake.chokes = lambda f: ("entities" in f or "**see**" in f.get("content", "")) and 500
    [plain] = await side.say("**see** [this](https://a.example/b)")
    assert "see" in plain
    assert "https://a.example/b" in plain
    assert side.reports == side.set_aside == []


@pytest.mark.parametrize("bad", [{0}, {2}, {0, 1, 3, 4}])
async def test_the_other_pieces_of_a_long_reply_arrive_around_one_notice(world, side, bad):
    size = 600 if side.platform == "telegram" else 300
    parts = [f"{'poison' if n in bad else 'piece'}{n}" + " word" * size for n in range(5)]
    world.model.respond = lambda seen: "\n\n".join(parts)
    side.choke_on("poison")
    began = world.clock.now()
    expected = [NOTICE if n in bad else parts[n] for n in range(5) if n not in bad - {min(bad)}]
    assert await side.say("go") == expected
    assert world.clock.now() - began <= 120
    assert len(side.reports) == len(side.set_aside) == 1


async def test_a_file_that_fails_is_set_aside_and_its_caption_arrives(side):
    side.fake.chokes = lambda fields: (fields.get("document") or fields.get("file")) and 500
    hello, notice, caption, after = await side.say("hello", "/export", "after")
    assert (hello, notice, after) == ("hello", texts.FILE_NOT_DELIVERED, "after")
    assert caption.startswith("This chat")
    assert len(side.reports) == 1


async def test_a_file_that_fails_for_its_caption_arrives_without(side):
    side.choke_on("reads it back")
    await side.say("hello", "/export")
    assert sum(bool(sent.file) for sent in side.fake.sent) == 1


@pytest.mark.parametrize("fault", [500, 503, "drop", "page", 429])
async def test_in_an_outage_of_an_hour_all_wait_in_order_and_keep_their_styling(world, side, fault):
    side.fake.fail(fault, math.inf, retry_after=60)
    await side.post("**one**")
    await side.post("two")
    await until(lambda: sum(world.clock.sleeps) > 3600)
    side.fake.heal()
    assert await side.say() == ["one" if side.platform == "telegram" else "**one**", "two"]
    assert side.platform == "discord" or side.fake.sent[0].entities
    assert side.reports == side.set_aside == []


async def test_an_outage_may_end_at_any_try_and_leaves_no_notice(side):
    for failures in range(5, 12):
        side.fake.fail(502, failures)
        await side.say(str(failures))
    assert await side.say() == [str(failures) for failures in range(5, 12)]


async def test_an_outage_behind_the_platforms_own_checks_loses_nothing(world, side):
    tries = []

    def down(fields):
        if fields.get("text") or fields.get("content"):  # an empty one is still refused
            tries.append(fields)
            return len(tries) <= failures and 502
        return None

    side.fake.chokes = down
    for failures in range(7, 13):
        tries.clear()
        await side.say(str(failures))
    assert [text for text in await side.say() if text != NOTICE] == list(map(str, range(7, 13)))
    assert side.reports == side.set_aside == []


async def test_a_bad_reply_is_found_out_once_an_outage_has_ended(world, side):
    side.choke_on("poison")
    side.fake.fail(502, 40)
    assert await side.say("poison", "next") == [NOTICE, "next"]


async def test_admins_hear_once_of_a_chat_that_blocked_the_bot_and_again_if_it_recurs(side):
    for _ in range(2):
        for _ in range(2):
            side.fake.fail("blocked")
            await side.say("lost")
        await side.say("back")
    assert await side.say() == ["back", "back"]
    assert side.reports == [texts.unreachable(side.session)] * 2


@pytest.mark.parametrize("status", [400, 403, 500])
async def test_a_report_that_fails_is_not_reported(world, status):
    tg = world.telegram
    await world.start(admins=[f"telegram:{ADMIN}", "telegram:1003"])
    tg.open_chat(1003)
    tg.chokes = lambda f: (
        ("poison" in f.get("text", "") or "my log" in f.get("text", "")) and status
    )
    await world.say("poison", user=MEMBER)
    assert len(world.rows("SELECT 1 FROM outbox WHERE refused IS NOT NULL")) == 3
    assert len(world.rows("SELECT 1 FROM outbox")) == 3
