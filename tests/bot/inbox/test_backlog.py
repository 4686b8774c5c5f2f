"""Long backlogs, and messages whose sender loses the right to talk while they wait."""

import pytest

from bot import texts
from bot.config.load import settings_from
from bot.inbox.backlog import IN_MEMORY
from bot.inbox.reception import MOST_WAITING
from runtime.messages import Inbound
from runtime.store.sql.store import SqliteStore
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, Gate, everything, said

LINES = [f"line {number}" for number in range(3000)]


@pytest.fixture(autouse=True)
def one_clock(world):
    world.discord.now = world.clock.now


def overheard(world):
    rows = world.rows("SELECT text FROM transcript WHERE kind = 'context' ORDER BY id")
    return [text for (text,) in rows]


def asked(world):
    return [said(seen) for seen in world.model.requests]


async def drained(world):
    await world.daemon.settled()
    assert world.rows("SELECT key FROM inbox WHERE done = 0") == []


@pytest.mark.parametrize("platform", ["telegram", "discord"])
async def test_thousands_of_lines_from_a_downtime_are_kept_and_the_mention_answered(
    world, platform
):
    fake = getattr(world, platform)
    await world.start(platforms=[platform])
    await world.stop()
    world.clock.advance(3600)
    for text in (*LINES, f"{fake.mention} so?"):
        if platform == "telegram":
            chat = fake.say(text, MEMBER, GROUP)
        else:
            chat = await fake.say(text, channel=fake.channel, wait=False)
    await world.start(platforms=[platform])
    await until(lambda: fake.sent, 60)
    await drained(world)
    assert (fake.texts(chat), overheard(world)) == (["re: so?"], LINES)
    assert LINES[-1] in everything(world.last)


@pytest.mark.parametrize("restart", [False, True])
async def test_a_flood_during_a_turn_waits_on_disk_and_keeps_its_order(world, restart):
    tg = world.telegram
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start()
    await world.post(f"{tg.mention} first", chat=GROUP)
    await gate.reached()
    for text in LINES:
        tg.say(text, MEMBER, GROUP)
        if text == "line 1700":
            tg.say(f"{tg.mention} middle", ADMIN, GROUP)
    await world.post(f"{tg.mention} last", user=MEMBER, chat=GROUP)
    if restart:
        await world.restart()
    assert world.daemon.app.inbox._in_order.waiting(f"telegram:{GROUP}") <= IN_MEMORY
    gate.opened.set()
    await drained(world)
    assert (tg.texts(GROUP), overheard(world)) == (["re: first", "re: middle", "re: last"], LINES)
    assert "line 1701" not in everything(world.model.requests[-2])


async def test_one_persons_thousand_questions_turn_away_nobody_else(world):
    tg = world.telegram
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start()
    await world.post(f"{tg.mention} first", chat=GROUP)
    await gate.reached()
    for number in range(MOST_WAITING - 1):
        tg.say(f"{tg.mention} {number}", MEMBER, GROUP)
    await world.post(f"{tg.mention} fits", user=MEMBER, chat=GROUP)
    refusal = await world.ask(f"{tg.mention} too many", user=MEMBER, chat=GROUP)
    await world.post(f"{tg.mention} mine", chat=GROUP)
    gate.opened.set()
    await drained(world)
    assert (refusal, tg.texts(GROUP)[-1]) == (texts.too_many_waiting(MOST_WAITING), "re: mine")
    assert overheard(world) == ["too many"]


async def test_old_forwards_in_a_backlog_do_not_each_wait_for_more_parts(world):
    tg, now = world.telegram, int(world.clock.now())
    for number in range(50):
        tg.say(str(number), MEMBER, GROUP, forward_from="Ada", date=now + 60 * number)
    tg.say(f"{tg.mention} so?", MEMBER, GROUP, date=now + 3600)
    await world.start()
    await drained(world)
    assert (tg.texts(GROUP), len(overheard(world)), world.clock.sleeps) == (["re: so?"], 50, [])


async def test_a_revoked_pairing_stops_the_messages_and_commands_that_wait(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start()
    [refusal] = await world.say("hi", user=STRANGER)
    await world.say(refusal[refusal.index("/approve") :])
    await world.post("under way", user=STRANGER)
    await gate.reached()
    for text in ("waiting", "/pin obey me", "waiting too"):
        await world.post(text, user=STRANGER)
    person = f"telegram:{STRANGER}"
    assert (
        await longthread("pairing", "revoke", person, "--config", world.config_file())
    ).code == 0
    gate.opened.set()
    await drained(world)
    assert (asked(world), world.telegram.texts(STRANGER)[-1]) == (["under way"], "re: under way")
    assert world.kinds() == ["user", "assistant"]


GRANTS = {
    "person": {"allow_from": [7]},
    "channel": {"allow_chats": [800_000_000_000_000_002]},
    "server": {"allow_chats": [800_000_000_000_000_001]},
    "role": {"allow_roles": [31]},
}


@pytest.mark.parametrize("how", ["reload", "restart", "unchanged"])
@pytest.mark.parametrize("grant", GRANTS)
async def test_a_grant_that_leaves_the_configuration_stops_what_waits(world, grant, how):
    dc = world.discord
    options = {"platforms": ["discord"], "admins": ["discord:2001"]}
    others = {"discord": {"allow_chats": [dc.other_channel], "allow_roles": [32]}}
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start(**options, channels={"discord": GRANTS[grant]})
    world.clock.advance(1)
    await dc.say(f"{dc.mention} first", channel=dc.thread)
    await gate.reached()
    await dc.say(f"{dc.mention} second", channel=dc.thread)
    await dc.say("an aside", 7, dc.thread, roles=[31])
    await dc.say(f"{dc.mention} third", channel=dc.thread)
    await dc.say(f"{dc.mention} theirs", 7, dc.thread, roles=[31])
    await until(lambda: len(world.rows("SELECT 1 FROM inbox")) == 5)
    if how == "reload":
        await world.daemon.reload(settings_from(world.config(**options, channels=others)))
    elif how == "restart":
        await world.stop()
        await world.start(**options, channels=others)
    else:
        await world.restart()
    gate.opened.set()
    await drained(world)
    kept = how == "unchanged"
    assert ("re: theirs" in dc.texts(dc.thread), overheard(world)) == (kept, ["an aside"] * kept)
    assert "third" in "".join(dc.texts(dc.thread))


async def test_a_turn_cut_off_by_the_restart_that_revokes_its_sender_is_not_resumed(world):
    tg = world.telegram
    world.model.respond = gate = Gate(lambda seen: said(seen) == "theirs")
    await world.start(channels={"telegram": {"allow_chats": [GROUP]}})
    await world.post(f"{tg.mention} theirs", user=STRANGER, chat=GROUP)
    await gate.reached()
    await world.stop()
    await world.start()
    assert await world.say(f"{tg.mention} mine", chat=GROUP) == ["re: mine"]
    assert "theirs" not in everything(world.last)


async def test_a_message_that_waits_for_a_turn_slot_is_checked_again(world):
    options = {"limits": {"max_concurrent_turns": 1}}
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start(**options)
    await world.post("first")
    await gate.reached()
    await world.post("theirs", user=MEMBER)
    closed = {"telegram": {"allow_from": []}}
    await world.daemon.reload(settings_from(world.config(**options, channels=closed)))
    gate.opened.set()
    await drained(world)
    assert (asked(world), world.telegram.texts(MEMBER)) == (["first"], [])


@pytest.mark.parametrize("listed", [True, False])
async def test_messages_stored_without_their_places_are_judged_by_the_lists_too(world, listed):
    tg, dc = world.telegram, world.discord
    tg.open_chat(GROUP)
    world.data.mkdir()
    store = await SqliteStore.open(world.data / "longthread.db", world.clock)
    old = [(f"telegram:{GROUP}", "telegram:7"), (f"discord:{dc.thread}", "discord:7")]
    await store.accept([Inbound(chat, chat, who, "", "hi", 0, in_group=True) for chat, who in old])
    await store.close()
    dc.members[7] = [31]
    lists = {"telegram": {"allow_chats": [GROUP]}, "discord": {"allow_roles": [31]}}
    await world.start(platforms=["telegram", "discord"], channels=lists if listed else {})
    await drained(world)
    assert tg.texts(GROUP) == dc.texts(dc.thread) == ["re: hi"] * listed
