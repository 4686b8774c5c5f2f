"""A background task that dies is started again, and /healthz fails while it is down."""

import pytest

from bot.app.wiring import open_app
from bot.config.load import settings_from
from channels.telegram.channel import TelegramChannel
from runtime.system.tasks import LONGEST_PAUSE, Supervisor, TaskSet
from tests.fakes.clock import FakeClock
from tests.fakes.waiting import until


async def test_a_channel_that_crashes_fails_the_health_check_and_comes_back(world, monkeypatch):
    run, crashes = TelegramChannel.run, [RuntimeError("a bug")]

    async def crashing(channel, receive):
        if crashes:
            raise crashes.pop()
        await run(channel, receive)

    monkeypatch.setattr(TelegramChannel, "run", crashing)
    starting = TaskSet("the test's start")
    started = starting.start(world.start())
    await until(lambda: not crashes)
    status, body = await world.health()
    assert (status, body["checks"]["telegram"][:6]) == (503, "failed")
    world.clock.advance(1)
    await started
    assert await world.say("hi") == ["re: hi"]
    assert (await world.health())[0] == 200


async def test_the_pause_doubles_up_to_a_minute_and_a_long_run_resets_it(caplog):
    clock, starts = FakeClock(), []
    supervisor = Supervisor(clock)

    async def work():
        starts.append(clock.now())
        clock.advance(LONGEST_PAUSE * (len(starts) == 9))
        raise RuntimeError("a bug")

    supervisor.start("work", work)
    pauses = []
    for count in range(1, 10):
        await until(lambda count=count: len(starts) == count and clock.alarms)
        assert list(supervisor.problems) == ["work"]
        pauses.append(max(clock.alarms.values()) - clock.now())
        clock.advance(pauses[-1])
    await supervisor.close()
    assert pauses == [1, 2, 4, 8, 16, 32, 60, 60, 1]
    assert not supervisor.problems
    assert "The task work failed" in caplog.text


async def test_an_app_is_whole_and_frozen_and_every_part_sees_a_reload(world):
    async with open_app(
        settings_from(world.config(platforms=())), world.clock, serving=False
    ) as app:
        with pytest.raises(AttributeError):
            app.store = None
        await app.reload(settings_from(world.config(platforms=(), admins=["telegram:7"])))
        parts = app, app.people, app.receiver, app.job_registry, app.attachments
        assert {part.settings.admins for part in parts} == {frozenset({"telegram:7"})}
