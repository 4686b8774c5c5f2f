import time

from bot import texts
from tests.bot.commands.test_history import CAP_6
from tests.fakes.waiting import until
from tests.process import longthread
from tests.runtime.chats.test_compaction import SMALL
from tests.world import ADMIN, MEMBER, SUMMARY, Gate, everything, said

DAY = 86_400
WEEK = {"retention_days": 7}


async def say(world, text):
    return await world.say(text, date=int(world.clock.now()))


async def wait(world, days):
    await until(lambda: world.clock.alarms)
    world.clock.advance(days * DAY)
    await until(lambda: any(moment > world.clock.now() for moment in world.clock.alarms.values()))


async def test_old_turns_leave_the_view_the_index_and_the_disk_and_the_next_turn_is_told(world):
    await world.start(limits=WEEK)
    await say(world, "xylophone")
    await say(world, "/checkpoint")
    await wait(world, 5)
    await say(world, "recent")
    await wait(world, 3)
    files = [
        path for path in world.data.glob("longthread.db*") if b"xylophone" in path.read_bytes()
    ]
    assert (files, world.notices) == ([], [])
    assert await say(world, "now") == ["re: now", texts.EXPIRED]
    assert [m.text.rpartition("\n")[2] for m in world.last.messages] == [
        "recent",
        "re: recent",
        "now",
    ]
    assert "nothing" in (await say(world, "/search xylophone"))[0]
    assert "no checkpoint" in (await say(world, "/rewind"))[0]


async def test_a_summary_goes_in_its_own_time_and_a_chat_that_is_all_gone_goes_on(world):
    await world.start(limits=WEEK, profile=SMALL)
    for number in range(3):
        await say(world, f"old {number}")
    await wait(world, 5)
    await say(world, "summarised now")
    await wait(world, 3)
    await say(world, "probe")
    assert SUMMARY in everything(world.last)
    assert await say(world, "/summary undo") == [texts.SUMMARY_TOO_OLD]
    await wait(world, 8)
    assert world.kinds() == []
    await world.restart()
    await say(world, "back again")
    await say(world, "and again")
    assert len(world.last.messages) == 3
    assert "back again" in (await say(world, "/search back"))[0]


async def test_what_is_left_can_be_exported_and_imported(world):
    await world.start(limits=WEEK)
    await say(world, "old")
    await wait(world, 5)
    await say(world, "recent")
    await wait(world, 3)
    config = "--config", world.config_file()
    export = await longthread("sessions", "export", f"telegram:{ADMIN}", *config)
    copy = await longthread(
        "sessions", "import", "-", "--session", "console:c", *config, stdin=export.out
    )
    assert (copy.code, copy.err) == (0, "")
    await longthread("chat", "--name", "c", *config, stdin="hi\n")
    assert "recent" in everything(world.last)


async def test_a_recalled_passage_goes_with_its_source(world):
    await world.start(limits=WEEK, profile=CAP_6)
    await say(world, "My locker code at the gym is 4711")
    await wait(world, 5)
    for text in ("a", "b", "c", "d", "What is my locker code at the gym?"):
        await say(world, text)
    assert "4711" in everything(world.last)
    await wait(world, 3)
    await say(world, "next")
    assert "4711" not in everything(world.last)
    assert world.rows("SELECT id FROM transcript WHERE details LIKE '%4711%'") == []


async def test_a_sweep_that_waits_for_one_chat_spares_what_another_says_after_forget(world):
    await world.start(limits=WEEK)
    await say(world, "old")
    await world.say("old", user=MEMBER, date=int(world.clock.now()))
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await world.post("slow")
    await gate.reached()
    world.clock.advance(8 * DAY)
    for text in ("/forget confirm", "brand new"):
        await world.ask(text, user=MEMBER, date=int(world.clock.now()))
    gate.opened.set()
    await until(lambda: world.clock.alarms)
    assert ("brand new",) in world.rows("SELECT text FROM transcript")


async def test_a_console_chat_expires_too(world):
    await longthread("chat", "--config", world.config_file(), stdin="old\n")
    world.clock.time = time.time() + 8 * DAY
    await world.start(limits=WEEK)
    await until(lambda: world.clock.alarms)
    assert world.kinds() == []
