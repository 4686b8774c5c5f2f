"""A real daemon whose files cannot grow."""

import resource
from signal import SIGINT, SIGKILL, SIGTERM

import pytest

from tests.fakes.waiting import until
from tests.process import logged, spawned
from tests.world import ADMIN, Gate, said

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


def limit_files(process, size):
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


# With two pages to spare, the health check's own write would fit where no message does.
@pytest.mark.parametrize("spare", [0, 9000])
async def test_on_a_full_disk_nothing_unstored_is_confirmed_and_nothing_is_lost(world, spare):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "under way")
    async with spawned("run", "--config", world.config_file()) as daemon:
        await world.post("under way")
        await gate.reached()
        limit_files(daemon, (world.data / "longthread.db-wal").stat().st_size + spare)
        world.telegram.say("one")
        world.telegram.say("two")
        await logged(daemon, "until they can be stored")
        assert (await world.health())[0] == 503
        gate.opened.set()
        await logged(daemon, "until they can be stored")

        status, body = await world.health()
        assert (status, body["checks"]["store"]) == (503, "cannot be written")
        assert len(world.telegram.unconfirmed) == 2
        assert world.rows("SELECT text FROM inbox") == [("under way",)]
        assert world.telegram.sent == []

        limit_files(daemon, resource.RLIM_INFINITY)
        await until(lambda: "two" in "".join(world.telegram.texts(ADMIN)))
        await until(lambda: not world.telegram.unconfirmed)
        # They are joined if they are stored while the first turn is still being finished.
        first, *rest = world.telegram.texts(ADMIN)
        assert first == "re: under way"
        assert rest in (["re: one", "re: two"], ["re: one\n\ntwo"])
        assert len(world.model.requests) == 1 + len(rest)
        assert (await world.health())[0] == 200
    assert world.rows("PRAGMA integrity_check") == [("ok",)]


async def test_clean_stops_on_a_full_disk_are_no_crashes_and_a_kill_still_is(world):
    world.model.respond = gate = Gate(lambda seen: True)
    world.telegram.say("slow")
    counts = []
    for starts, stop in enumerate([SIGKILL, SIGTERM, SIGINT, SIGTERM], 1):
        async with spawned("run", "--config", world.config_file()) as daemon:
            await gate.reached(starts)
            counts += world.rows("SELECT crashes FROM inbox")
            limit_files(daemon, 0)
            daemon.send_signal(stop)
            await daemon.communicate()
    assert counts == [(1,), (2,), (2,), (2,)]  # the kill, and the attempt under way
    gate.opened.set()
    await world.start()
    await world.daemon.settled()
    assert world.telegram.visible(ADMIN)[-1].text == "re: slow"
    await world.stop()
    assert list(world.data.glob("locks/*.run")) == []
