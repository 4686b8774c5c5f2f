"""SIGHUP."""

import signal

import pytest

from bot.config.load import settings_from
from bot.config.reload import reloaded
from runtime.errors import StartError
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.process import logged, spawned
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, Gate, everything

HOOK = {"event": "pre_compact", "command": ["true"]}


async def reload(world, **options):
    await world.daemon.reload(settings_from(world.config(**options)))


async def test_access_lists_and_admins_change_at_once(world):
    await world.start()
    await reload(
        world, admins=[f"telegram:{STRANGER}"], channels={"telegram": {"allow_from": [ADMIN]}}
    )
    assert "not allowed" in (await world.say("hi", user=MEMBER))[0]
    assert "admins" in (await world.say("/new", chat=GROUP))[0]
    assert "afresh" in (await world.say("/new", user=STRANGER, chat=GROUP))[0]


async def test_a_chat_in_memory_takes_the_new_agent_and_profile_after_its_turn(claude_world):
    world = claude_world
    await world.start()
    await world.talk(3)
    world.model.respond = gate = Gate(lambda seen: True)
    await world.post("held")
    await gate.reached()
    agents = {"poet": {"system_prompt": "Rhyme.", "tools": {"allow": ["read_file"]}}}
    profile = {"max_history_messages": 4, "compaction": {"strategy": "off"}}
    await reload(
        world, agents=agents, profile=profile, chats={f"telegram:{ADMIN}": {"agent": "poet"}}
    )
    gate.opened.set()
    await world.daemon.settled()
    await world.say("next")
    assert (world.last.system, world.last.tools) == ("Rhyme.", ["read_file"])
    assert "held" in everything(world.last)
    assert "turn 0" not in everything(world.last)


async def test_jobs_come_and_go(world):
    def job(name):
        return {"name": name, "every": "1h", "prompt": name, "deliver_to": f"telegram:{ADMIN}"}

    await world.start(jobs=[job("old")])
    await reload(world, jobs=[job("new")])
    await until(lambda: world.clock.alarms)
    world.clock.advance(3600)
    await until(lambda: world.telegram.sent)
    assert "new" in (listed := (await world.say("/jobs"))[-1])
    assert "old" not in listed
    assert world.telegram.texts(ADMIN)[0] == "re: new"


async def test_an_agent_that_cannot_be_built_changes_nothing(world):
    (world.folder / "SOUL.md").write_bytes(b"\xff\xff\xff")
    await world.start()
    with pytest.raises(StartError, match=r"SOUL\.md"):
        await reload(world, admins=[], agents={"default": {"persona_dir": str(world.folder)}})
    assert await world.say("hi") == ["re: hi"]


async def test_no_provider_of_a_refused_reload_is_used_later(world):
    def keys(fake):
        return {
            "kind": "openai",
            "model": fake.model,
            "base_url": fake.base_url,
            "api_key": fake.api_key,
        }

    broken = {"kind": "local", "model": str(world.folder / "missing.gguf")}
    async with FakeOpenAI() as refused, FakeOpenAI() as accepted:
        accepted.respond = lambda _: "accepted"
        await world.start()
        agents = {"default": {"provider": "new", "fallback": ["broken"]}}
        with pytest.raises(StartError, match="missing"):
            await reload(world, providers={"new": keys(refused), "broken": broken}, agents=agents)
        assert "new" not in (await world.say("/model"))[0]
        assert await world.say("hi") == ["re: hi"]
        await reload(world, providers={"new": keys(accepted)})
        await world.say("/model new")
        assert await world.say("hi") == ["accepted"]
        assert refused.requests == []


async def test_a_changed_provider_answers_from_the_next_turn_on(world):
    async with FakeOpenAI() as new:
        new.respond, new.model, new.api_key = lambda _: "anew", "newer", "sk-the-new-key"
        keys = {"model": new.model, "base_url": new.base_url, "api_key": new.api_key}
        await world.start()
        await world.say("hi", user=MEMBER)
        world.model.respond = gate = Gate(lambda seen: True)
        await world.post("held")
        await gate.reached()
        assert await world.daemon.reload(settings_from(world.config(provider=keys))) == []
        assert "newer" in await world.ask("/status", user=MEMBER)
        assert "newer" not in await world.ask("/status")
        gate.opened.set()
        await world.daemon.settled()
        assert world.telegram.texts(ADMIN)[-1] == "re: held"
        assert await world.say("next") == ["anew"]
        assert "held" in everything(new.requests[-1])


async def test_a_refused_reload_keeps_a_provider_as_it_was(world):
    broken = {"broken": {"kind": "local", "model": str(world.folder / "missing.gguf")}}
    await world.start()
    with pytest.raises(StartError, match="missing"):
        await reload(
            world,
            provider={"api_key": "sk-wrong"},
            providers=broken,
            agents={"default": {"fallback": ["broken"]}},
        )
    assert await world.say("hi") == ["re: hi"]


async def test_a_secret_that_a_reload_brought_is_masked_in_a_providers_error(world):
    other = {"kind": "anthropic", "model": "m", "api_key": "only-since-the-reload"}
    await world.start()
    await reload(world, providers={"other": other})
    world.model.fail(401, f"refused {other['api_key']}")
    await world.say("hi")
    (status,) = await world.say("/status")
    assert ("refused" in status, other["api_key"] in status) == (True, False)


def test_an_embedded_model_changes_only_at_a_restart():
    running, read = (
        settings_from({"providers": {"main": {"kind": "local", "threads": n}}}) for n in (1, 2)
    )
    merged, waiting = reloaded(running, read)
    assert (merged.providers, waiting) == (running.providers, ["providers"])


async def test_a_removed_channel_lets_nobody_in_until_the_restart(world, caplog):
    await world.start()
    await reload(world, platforms=())
    assert "not allowed" in (await world.say("hi", user=MEMBER))[0]
    assert "changes to channels take effect only at a restart" in caplog.text


async def test_the_signal_reloads_and_a_bad_file_is_explained_and_ignored(world):
    async with spawned("run", "--config", world.config_file()) as process:
        await logged(process, "connected as")
        world.config_file(channels={"telegram": {"alow_from": [1]}})
        process.send_signal(signal.SIGHUP)
        await logged(process, "Keeping the running configuration")
        await logged(process, 'alow_from: unknown key. Did you mean "allow_from"')
        assert await world.ask("hi", user=MEMBER) == "re: hi"
        world.config_file(channels={"telegram": {"allow_from": [STRANGER]}}, hooks=[HOOK])
        process.send_signal(signal.SIGHUP)
        await logged(process, "changes to hooks take effect only at a restart")
        assert await world.ask("hi", user=STRANGER) == "re: hi"


async def test_the_usual_file_going_missing_does_not_load_the_defaults(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.folder))
    monkeypatch.delenv("LONGTHREAD_CONFIG")
    (usual := world.folder / ".config" / "longthread").mkdir(parents=True)
    file = world.config_file().rename(usual / "config.toml")
    async with spawned("run") as process:
        await logged(process, "connected as")
        file.unlink()
        process.send_signal(signal.SIGHUP)
        await logged(process, "Keeping the running configuration")
        assert await world.ask("hi") == "re: hi"
