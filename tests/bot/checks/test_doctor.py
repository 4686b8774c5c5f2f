"""`longthread doctor` against the emulators, with one thing wrong at a time."""

import asyncio
import json
import math
import socket
import sys
import time
from contextlib import suppress

import aiohttp
import pytest

from bot.checks import ok
from bot.checks.doctor import examine, run
from bot.config.load import load_settings
from tests.fakes import picky
from tests.fakes.model import Answer
from tests.fakes.proxy import FakeProxy
from tests.fakes.waiting import until
from tests.process import ROOT, longthread, spawned
from tests.world import ADMIN, Gate, World, calling, free_port

BOTH = ("telegram", "discord")


async def findings(world, platforms=(), mode=0o600, **options):
    path = world.config_file(platforms=platforms, **options)
    path.chmod(mode)
    found = await examine(load_settings(path), path)
    assert all(bool(finding.remedy) == (finding.status != "ok") for _, finding in found)
    return [f"{f.status} {name}: {f.text} {f.remedy or ''}".strip() for name, f in found]


async def trouble(world, *arguments, **options):
    """Which extras are installed is up to whoever runs the tests."""
    lines = await findings(world, *arguments, **options)
    return [line for line in lines if not line.startswith(("ok", "warning extras"))]


@pytest.fixture
def waiting(world):
    """An update, which also ends the doctor's poll at once."""
    world.telegram.say("hello")
    return list(world.telegram.unconfirmed)


async def test_a_sound_set_up_passes_and_is_left_as_it_was(world, waiting):
    path = world.config_file(platforms=BOTH)
    path.chmod(0o600)
    result = await longthread("doctor", "--json", "--config", path)
    report = json.loads(result.out)
    assert (result.code, result.err, report["ok"]) == (0, "", True)
    assert {check["status"] for check in report["checks"] if check["check"] != "extras"} == {"ok"}
    assert "a window of 32,000 tokens" in result.out
    assert world.telegram.unconfirmed == waiting
    assert not {"offset", "allowed_updates"} & world.telegram.polls[0].keys()
    assert (world.discord.identifies, world.data.exists()) == (0, False)


async def test_each_failure_is_found_despite_the_others_and_no_secret_is_shown(world):
    path = world.config_file(platforms=BOTH)
    path.chmod(0o644)
    secrets = world.telegram.token, world.discord.token, world.model.api_key
    world.telegram.token = world.discord.token = "changed"
    world.model.fail(401, f"bad key \x1b[2J{' '.join(secrets)}")
    with socket.create_server(("127.0.0.1", world.port)):
        result = await longthread("doctor", "--config", path)
    lines = result.out.splitlines()
    failed = {line[9:].split(":")[0]: n for n, line in enumerate(lines) if line[:6] == "failed"}
    assert list(failed) == ["config", "gateway", "telegram", "discord", "provider main"]
    assert all(lines[n + 1].lstrip().startswith("-> ") for n in failed.values())
    assert (result.code, lines[-1][:12]) == (1, "5 failure(s)")
    assert not any(secret in result.out + result.err for secret in (*secrets, "\x1b"))


async def test_privacy_mode_the_intent_and_no_admin(world, waiting):
    world.telegram.privacy, world.discord.message_content = True, False
    privacy, intent, access = await trouble(world, BOTH, admins=[])
    assert privacy.startswith("warning telegram: Privacy mode is on")
    assert intent.startswith("failed discord: Message Content Intent is off")
    assert access.startswith("warning access: There is no admin")


async def test_a_rival_poller_is_found(world):
    async def poll():
        url = f"{world.telegram.url}/bot{world.telegram.token}/getUpdates?timeout=30"
        async with aiohttp.ClientSession() as http:
            for _ in range(2):
                (await http.get(url)).release()

    rival = asyncio.create_task(poll())
    await until(lambda: world.telegram.polling)
    (line,) = await trouble(world, ["telegram"])
    rival.cancel()
    with suppress(asyncio.CancelledError):
        await rival
    assert line.startswith("failed telegram: Another program is polling")


async def test_our_own_daemon_is_neither_disturbed_nor_accused_but_is_asked(world):
    await world.start(platforms=BOTH)
    polls = len(world.telegram.polls)
    assert await trouble(world, BOTH) == []
    assert (len(world.telegram.polls), world.telegram.refused) == (polls, [])
    assert await world.say("hi") == ["re: hi"]
    world.telegram.fail(409, on="poll")
    await until(lambda: len(world.telegram.polls) > polls + 2 and world.telegram.polling)
    (line,) = await trouble(world, BOTH)
    assert line.startswith("failed gateway: The daemon reports, for telegram: a second poller")


async def test_a_webhook_is_judged_by_whose_it_is(world):
    url = "https://bot.example/hidden-path"
    ours = {"channels": {"telegram": {"webhook": {"url": url, "port": free_port()}}}}
    world.telegram.webhook = {"url": url}
    (line,) = await trouble(world, ["telegram"])
    assert line.startswith("failed telegram: A webhook at bot.example gets")
    assert "hidden-path" not in line
    assert await trouble(world, ["telegram"], **ours) == []
    world.telegram.say("hello")
    world.telegram.webhook_error = "Connection refused"
    assert "(Connection refused)" in (await trouble(world, ["telegram"], **ours))[0]
    world.telegram.webhook = {"url": "https://other.example"}
    assert "is not the configured one" in (await trouble(world, ["telegram"], **ours))[0]


async def test_the_webhook_of_an_earlier_run_is_no_failure(world):
    hook = {"url": "http://127.0.0.1/hook", "port": free_port()}
    async with spawned(
        "run", "--config", world.config_file(channels={"telegram": {"webhook": hook}})
    ):
        await until(lambda: world.telegram.webhook)
    assert await trouble(world, ["telegram"]) == []


@pytest.mark.parametrize("fault", ["drop", "page", 503])
async def test_an_outage_is_not_blamed_on_the_token(world, fault):
    world.telegram.fail(fault, math.inf, on="login")
    elsewhere = {"discord": {"api_base_url": world.telegram.url}}
    lines = await trouble(world, BOTH, channels=elsewhere)
    assert ["Check the network" in line for line in lines] == [True, True]


async def test_every_call_goes_through_its_proxy(world, waiting):
    async with FakeProxy() as proxy:
        keys = {"proxy": proxy.url}
        assert await trouble(world, BOTH, provider=keys, channels=dict.fromkeys(BOTH, keys)) == []
    assert len(set(proxy.targets)) == 3


async def test_a_model_that_only_reasons_passes_and_an_unknown_window_is_a_warning(any_world):
    any_world.model.respond = lambda seen: Answer(reasoning="Hm", cut_off=True)
    any_world.model.report_window = False
    (line,) = await trouble(any_world)
    assert "its window is unknown" in line


async def test_an_embedded_model_is_not_downloaded(world):
    pytest.importorskip("xllamacpp")
    (line,) = await trouble(world, providers={"embedded": {"kind": "local"}})
    assert "is not downloaded, so it was not tried" in line
    assert not world.data.exists()


@pytest.mark.parametrize(("window", "status"), [(4000, "failed"), (10000, "warning")])
async def test_the_floor_is_held_against_the_window_that_the_server_reports(world, window, status):
    world.model.window = window
    (line,) = await trouble(world, agents={"default": {"system_prompt": "word " * 3200}})
    assert line.startswith(f"{status} agent default: The prompt and tools take ")
    assert f"of a budget of {window * 3 // 4:,} tokens" in line


async def test_a_damaged_database_is_reported_and_kept(world):
    world.data.mkdir()
    (world.data / "longthread.db").write_text("not a database")
    (line,) = await trouble(world)
    assert line.startswith("failed store:")
    assert "Restore it from a backup" in line
    assert (world.data / "longthread.db").read_text() == "not a database"


async def test_a_readable_file_fails_only_if_it_holds_a_secret(world, monkeypatch):
    monkeypatch.setenv("LONGTHREAD_PROVIDERS__MAIN__API_KEY", world.model.api_key)
    assert await trouble(world, mode=0o644, provider={"api_key": "overridden"}) == []
    assert "can change" in (await trouble(world, mode=0o666, provider={"api_key": "overridden"}))[0]


async def test_a_missing_sandbox_and_a_dead_mcp_server(world, monkeypatch):
    monkeypatch.setenv("PATH", str(world.folder))
    alive = {"command": [sys.executable, str(ROOT / "tests/fakes/mcp_server.py")]}
    servers = {"alive": alive, "dead": {"command": ["no-such-program"]}}
    lines = await findings(world, tools={"exec": {"enabled": True}}, mcp={"servers": servers})
    sandbox, dead = (line for line in lines if line[:2] != "ok" and " extras: " not in line)
    assert "bubblewrap (bwrap) is not installed" in sandbox
    assert dead.startswith("failed mcp: The server dead cannot be used")
    assert "ok mcp: The server alive answers." in lines


async def test_a_missing_extra_is_named_only_if_the_configuration_needs_it(
    world, waiting, monkeypatch
):
    for module in ("faster_whisper", "mcp"):
        monkeypatch.setitem(sys.modules, module, None)
    report = "\n".join(await findings(world, ["telegram"]))
    assert "warning extras: `voice` is not installed" in report
    assert "`mcp`" not in report
    off = {"voice": {"kind": "off"}}
    assert "`voice`" not in "\n".join(await findings(world, ["telegram"], media=off))


async def test_each_job_shows_its_next_run(world, waiting):
    job = {"prompt": "p", "deliver_to": f"telegram:{ADMIN}", "timezone": "Asia/Tokyo"}
    jobs = [job | {"name": f"in{year}", "at": f"{year}-01-04T09:00:00"} for year in (2100, 2001)]
    future, past = (x for x in await findings(world, ["telegram"], jobs=jobs) if " jobs: " in x)
    assert future == "ok jobs: in2100 next runs on Mon 2100-01-04 09:00 Asia/Tokyo."
    assert past.startswith("warning jobs: in2001 will not run again.")


async def test_a_check_that_hangs_or_crashes_keeps_its_findings():
    async def check(then):
        yield ok("so far")
        await then()

    found = await run({"hangs": check(asyncio.Event().wait), "crashes": check(lambda: 1 / 0)}, 0)
    assert [(name, finding.status) for name, finding in found] == [
        (name, status) for name in ("hangs", "crashes") for status in ("ok", "failed")
    ]


async def test_a_gateway_token_that_could_be_guessed(world):
    (line,) = await trouble(world, gateway={"token": "a-long-random-text"})
    assert line.startswith("warning gateway: gateway.token is short")
    assert not await trouble(world, gateway={"token": "x" * 20})


async def test_it_sends_the_agents_tools_and_a_tool_round_and_runs_no_tool(any_world):
    any_world.model.respond = calling(("write_file", {"path": "a", "content": "b"}))
    assert await trouble(any_world) == []
    first, second = any_world.model.requests
    assert {"schedule", "read_file"} <= set(first.tools)
    assert second.messages[-1].role == "tool"
    assert not any_world.data.exists()


@pytest.mark.parametrize(
    ("habit", "named"),
    [(picky.without_field("tools"), "tool_mode"), (picky.short_ids, "call ids of nine")],
)
async def test_it_names_what_a_server_demands(tmp_path, habit, named):
    async with World(tmp_path, picky.PickyServer(habit)) as world:
        [line] = await trouble(world)
        assert line.startswith("warning provider main")
        assert named in line


async def test_it_shows_what_the_daemon_has_learnt(tmp_path):
    async with World(tmp_path, picky.PickyServer(picky.without_field("max_tokens"))) as world:
        world.clock.time = time.time()
        await world.start()
        await world.say("hello")
        await world.stop()
        world.model.habits = []
        assert any("no max_tokens field" in line for line in await trouble(world))


async def test_a_server_that_fails_every_tool_round_fails_the_check(tmp_path):
    async with World(tmp_path, picky.PickyServer(picky.banning("Now say OK"))) as world:
        [line] = await trouble(world)
        assert line.startswith("failed provider main")


async def test_a_slow_model_on_ones_own_machine_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.checks.models.SLOW_MODEL_PATIENCE", 0.2)
    async with World(tmp_path, picky.FakeOllama(8192)) as world:
        world.model.respond = Gate(lambda seen: True)
        [line] = await trouble(world)
        assert line.startswith("warning provider main: fake-model took the request")


async def test_a_cost_cap_with_an_unknown_price_is_one_failure_among_the_checks(world):
    path = world.config_file(platforms=(), provider={"model": "nameless"}, limits={"daily_cost": 5})
    world.model.model = "nameless"
    result = await longthread("doctor", "--json", "--config", path)
    checks = {check["check"]: check for check in json.loads(result.out)["checks"]}
    assert (result.code, checks["provider main"]["status"]) == (1, "ok")
    assert checks["prices"]["status"] == "failed"
    assert "providers.main.prices" in checks["prices"]["remedy"]
