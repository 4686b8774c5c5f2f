"""Real processes, on the system's clock."""

import json
from asyncio.subprocess import DEVNULL, PIPE

from tests.bot.jobs.harness import HOURLY, passing, schedule, start, states
from tests.fakes.waiting import until
from tests.process import ended, longthread, spawned
from tests.world import ADMIN, MEMBER, Gate, calling, everything


def reminding(delay):
    asking = calling(("schedule", {"action": "add", "prompt": "stretch", "delay": delay}))
    return lambda seen: "Time to stretch!" if is_reminder(seen) else asking(seen)


def is_reminder(seen):
    return "Deliver it now" in everything(seen)


async def test_a_reminder_survives_a_kill_before_its_time_and_one_in_mid_run(world):
    world.model.respond = gate = Gate(is_reminder, reminding("1h"))
    command = "run", "--config", world.config_file()
    async with spawned(*command, stderr=DEVNULL):  # leaving the block is a SIGKILL
        world.telegram.say("remind me to stretch")
        await until(lambda: world.telegram.sent and not world.rows("SELECT 1 FROM outbox"), 60)
    world.change(  # the hour passes
        "UPDATE jobs SET next_at = since, schedule = json_set(schedule, '$.at', since)"
    )
    async with spawned(*command, stderr=DEVNULL):
        await until(lambda: gate.held, 60)
    assert states(world) == ["running"]
    gate.opened.set()
    async with spawned(*command, stderr=DEVNULL):
        await until(lambda: states(world) == ["ok"] and not world.rows("SELECT 1 FROM outbox"), 60)
    await start(world)
    await passing(world, 86_400)
    assert world.telegram.texts(ADMIN) == ["done", "Time to stretch!"]
    assert (states(world), gate.held) == (["ok"], 2)


async def test_a_console_chats_job_runs_in_its_own_process_and_no_other_does(world):
    world.model.respond = reminding("1s")
    await start(world, HOURLY)
    await until(lambda: world.clock.now() + 3600 in world.clock.alarms.values())
    world.change("UPDATE jobs SET next_at = 1e9")  # long due, and the daemon has not noticed
    async with spawned("chat", "--config", world.config_file(jobs=[HOURLY]), stdin=PIPE) as chat:
        chat.stdin.write(b"remind me\n")
        await until(lambda: states(world) == ["ok"], 60)
        out = (await ended(chat, b"/jobs pause digest\n")).out
    assert "Time to stretch!" in out
    assert "is run by the daemon" in out
    world.change("UPDATE jobs SET next_at = iif(maker = '', NULL, since)")
    await schedule(world, delay="1m")
    world.clock.advance(60)
    await until(lambda: len(world.telegram.sent) == 2)
    assert world.rows("SELECT job FROM job_runs") == [("#1",), ("#2",)]


async def test_list_and_run_without_a_daemon(world):
    config = "--config", world.config_file(jobs=[HOURLY])
    listed = await longthread("jobs", "list", *config)
    assert listed.out.startswith(f"digest: every 1h, to telegram:{ADMIN}\n  “news”\n  next: ")
    assert not world.data.exists()
    ran = await longthread("jobs", "run", "digest", *config)
    assert (ran.code, ran.out, states(world)) == (0, "re: news\n", [])
    assert "No daemon is running" in ran.err
    unknown = await longthread("jobs", "run", "diges", *config)
    assert unknown.code == 1
    assert 'Did you mean "digest"?' in unknown.err


async def test_list_and_run_beside_a_daemon(world):
    config = "--config", world.config_file(jobs=[HOURLY])
    await start(world, HOURLY)
    await schedule(world, {"user": MEMBER}, delay="1d")
    ran = await longthread("jobs", "run", "digest", *config)
    await passing(world)
    assert (ran.code, ran.out, world.telegram.texts(ADMIN)) == (0, "re: news\n", ["re: news"])
    digest, reminder = json.loads((await longthread("jobs", "list", "--json", *config)).out)
    assert [(run["state"], run["delivery"]) for run in digest["runs"]] == [("ok", "delivered")]
    assert (reminder["id"], reminder["maker"]) == ("#1", f"telegram:{MEMBER}")
