"""Several daemons on one PostgreSQL database."""

import asyncio
import json
import signal

import pytest

from benchmarks.takeover import play
from bot.app.daemon import Daemon
from bot.auth.client import LEADS_ELSEWHERE, call
from bot.auth.token import announcing
from bot.config.load import settings_from
from bot.gateway import standing_by
from runtime.errors import StartError
from runtime.store.base import StoreError
from runtime.store.engines import connect_postgres
from runtime.store.lock import DAEMON, exclusive
from runtime.store.migrations import APPLICATION_ID
from tests.bot.jobs.harness import HOUR, HOURLY
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.pair import Line, pair
from tests.postgres import PASSWORD
from tests.process import longthread
from tests.world import ADMIN, STRANGER, Gate, World, said


@pytest.fixture
async def world(tmp_path, postgres_url):
    async with World(tmp_path, FakeOpenAI(), postgres_url) as world:
        yield world


def cut_connections(world):
    world.rows(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE application_name = 'longthread'"
    )


@pytest.mark.parametrize("mishap", ["killed", "frozen", "cut-off", "crash"])
async def test_fifty_turns_under_way_are_answered_once_each(tmp_path, postgres, mishap):
    outcome = await play(tmp_path, postgres, mishap)
    assert not outcome.faults, outcome.logs[-5000:]
    assert "Traceback" not in outcome.logs
    assert PASSWORD not in outcome.logs


async def test_a_standby_polls_nothing_and_runs_no_job(world, caplog):
    caplog.set_level("INFO")
    other = await connect_postgres(world.store_url)
    await other.lock(DAEMON)
    daemon = Daemon(settings_from(world.config(jobs=[HOURLY])), world.clock, grace=0)
    world.task = asyncio.create_task(daemon.run())
    await until(lambda: "Standing by" in caplog.text)
    world.clock.advance(2 * HOUR)
    assert await world.health() == (200, {"ok": True, "checks": {"store": "ok"}, "role": "standby"})
    assert world.telegram.calls == world.telegram.polls == world.model.requests == []
    await other.close()
    assert await world.ask("hello") == "re: hello"
    assert (await world.health())[1]["role"] == "leader"


async def test_a_thawed_leader_does_not_send_the_reply_that_it_had_queued(world):
    async with pair(world) as (leader, standby):
        world.telegram.fail(429, retry_after=4)
        world.telegram.say("hello")
        await until(lambda: "not sent yet" in leader.log)
        leader.process.send_signal(signal.SIGSTOP)
        await until(lambda: world.telegram.sent)
        leader.process.send_signal(signal.SIGCONT)
        await leader.becomes("standby")
        assert world.telegram.texts(ADMIN) == ["re: hello"]
        await standby.kill()
        assert await world.ask("again") == "re: again"


async def test_a_thawed_leader_sends_none_of_the_replies_that_waited_for_pacing(world):
    chats, sent = range(5000, 5120), world.telegram.sent
    channels = {"telegram": {"allow_from": ["*"], "rate_limit": True}}
    async with pair(world, channels=channels) as (leader, _):
        world.model.respond = gate = Gate(lambda seen: True)
        for chat in chats:
            world.telegram.say("hello", user=chat)
        await gate.reached(len(chats))
        gate.opened.set()
        await until(lambda: len(sent) > 40)
        leader.process.send_signal(signal.SIGSTOP)
        await until(lambda: {each.chat for each in sent} == {*chats})
        await until(lambda: not world.rows("SELECT 1 FROM outbox"))
        before = len(sent)
        leader.process.send_signal(signal.SIGCONT)
        await leader.becomes("standby")
        assert len(sent) - before <= 2  # those that it was handing to its socket


async def test_lost_connections_are_not_counted_against_a_message(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await world.start()
    await world.post("slow")
    for count in range(1, 5):
        await gate.reached(count)
        cut_connections(world)
    await gate.reached(5)
    gate.opened.set()
    await until(lambda: world.telegram.sent)
    assert world.telegram.texts(ADMIN) == ["re: slow"]


async def test_a_daemon_waits_for_a_database_that_is_down(world, postgres, caplog):
    await world.start()
    await world.say("before")
    await asyncio.to_thread(postgres.stop)
    try:
        await until(lambda: "Cannot connect" in caplog.text)
        status, health = await world.health()
        assert (status, health["role"]) == (503, "standby")
        world.telegram.say("meanwhile")
    finally:
        await asyncio.to_thread(postgres.start)
    await until(lambda: "re: meanwhile" in world.telegram.texts(ADMIN))
    assert "before" in [message.text for message in world.last.messages][-3]


async def test_a_silent_server_is_given_up(postgres_url, monkeypatch):
    monkeypatch.setattr("runtime.store.engines.postgres.UNANSWERED", 1)
    async with Line(postgres_url) as line:
        database = await connect_postgres(line.url)
        await database.hold_while_alive()
        line.cut()
        with pytest.raises(StoreError):
            await database.rows("SELECT 1")
        assert database.is_lost
        await database.close()


async def test_a_leader_that_froze_in_a_pipeline_loses_the_lock(postgres_url):
    import psycopg

    waiting = await connect_postgres(postgres_url)
    frozen = psycopg.connect(postgres_url, autocommit=True).pgconn
    lock = f"SELECT pg_advisory_lock({APPLICATION_ID}, hashtext(current_schema() || ' daemon'))"
    frozen.exec_(f"SET idle_session_timeout = '8s'; {lock}".encode())
    frozen.enter_pipeline_mode()
    frozen.send_query_params(b"SELECT 1", [])
    frozen.send_flush_request()
    frozen.flush()
    assert await waiting.is_locked(DAEMON)
    await asyncio.wait_for(waiting.wait_for_lock(DAEMON), 60)
    frozen.finish()
    await waiting.close()


async def test_commands_beside_a_standby_on_another_machine(world):
    async with pair(world, one_data_dir=False) as (leader, standby):
        await world.ask("hello")
        there = "--config", standby.config
        assert (await standby.get("/v1/models"))[0] == 503
        assert f"telegram:{ADMIN}" in (await longthread("sessions", "list", *there)).out

        refused = await longthread("allow", STRANGER, *there)
        assert (refused.code, LEADS_ELSEWHERE in refused.err) == (1, True)

        checks = json.loads((await longthread("doctor", "--json", *there)).out)["checks"]
        ours = [each for each in checks if each["check"] in ("store", "gateway")]
        assert {each["status"] for each in ours} == {"ok"}
        assert ours[-1]["text"].endswith("is the standby.")
        assert "409" not in leader.log and "Conflict" not in leader.log

        # It takes up the file as it is when it leads, and not as it was at a signal.
        standby.process.send_signal(signal.SIGHUP)
        await longthread("config", "set", "channels.telegram.allow_from", STRANGER, *there)
        await leader.kill()
        assert await world.ask("hello", user=STRANGER) == "re: hello"


async def test_a_command_in_the_standbys_container_names_the_leaders(world):
    """The two share data_dir, and the leader's address there leads to the standby."""
    settings = settings_from(world.config(gateway={"token": "a-token"}))
    with exclusive(world.data, DAEMON), announcing(world.data, f"http://127.0.0.1:{world.port}"):
        async with standing_by(settings.gateway, world.health):
            with pytest.raises(StartError, match=LEADS_ELSEWHERE):
                await call(settings, "jobs/run", name="digest")
