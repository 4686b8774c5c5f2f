"""Values in any letter case, and names in any script."""

from unicodedata import normalize

import pytest

from bot.auth.client import call
from bot.config.files import ConfigError
from bot.config.load import settings_from
from runtime.tools.workspace import Workspace
from tests.bot.jobs.harness import HOURLY, start
from tests.process import longthread
from tests.world import ADMIN, calling

NAMES = ["café", "сводка", "समाचार", "สรุปข่าว", "نامه\u200cها", "朝" * 64]


@pytest.mark.parametrize("spell", [str.upper, str.title, " {} ".format])
def test_a_listed_value_may_have_any_case(spell, tmp_path):
    def config(spell):
        keys = {"kind": "openai", "tool_mode": "prompt", "reasoning_effort": "low"}
        main = {key: spell(value) for key, value in keys.items()}
        job = HOURLY | {"every": None, "cron": spell("@daily"), "history": spell("persistent")}
        profile = {
            "compaction": {"strategy": spell("rules")},
            "context_pruning": {"mode": spell("cache-ttl")},
        }
        return {
            "timezone": spell("America/New_York"),
            "providers": {
                "main": main | {"model": "MixedCase", "api_key": "Key"},
                "here": {"kind": spell("local"), "model": "Model.gguf"},
            },
            "runtime_profiles": {"default": profile},
            "jobs": [job | {"deliver_to": "console:main"}],
            "hooks": [{"event": spell("pre_compact"), "command": ["true"]}],
            "tools": {"web_search": {"kind": spell("searxng"), "url": "http://127.0.0.1:1"}},
            "media": {"voice": {"kind": spell("off"), "language": spell("de").strip()}},
            "logging": {"level": spell("debug"), "format": spell("json")},
        }

    settings = settings_from(config(spell), tmp_path)
    assert settings.model_dump() == settings_from(config(str), tmp_path).model_dump()
    assert settings.providers["main"].model == "MixedCase"


@pytest.mark.parametrize("kind", ["OpenAI Responses", "openai_responses"])
def test_a_listed_values_dash_may_be_a_space_or_an_underscore(kind):
    settings = settings_from({"providers": {"main": {"kind": kind, "model": "m", "api_key": "k"}}})
    assert settings.providers["main"].kind == "openai-responses"


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
async def test_a_job_in_any_script_runs_and_is_reached_however_it_is_composed(world, name):
    await start(world, HOURLY | {"name": normalize("NFD", name)})
    world.model.respond = calling(("write_file", {"path": "f", "content": "kept"}))
    run = await call(settings_from(world.config()), "jobs/run", name=name)
    assert (run["job"], run["state"]) == (name, "ok")
    assert (Workspace.of(f"job:{name}", world.data / "workspaces").root / "f").read_text() == "kept"
    await world.daemon.settled()
    [paused] = await world.say(f"/jobs pause {normalize('NFD', name)}")
    assert f"{name} is paused" in paused


async def test_the_command_line_takes_such_names(world):
    await start(world, job := HOURLY | {"name": "café"})
    config = "--config", world.config_file(jobs=[job])
    assert (await longthread("jobs", "run", "cafe\u0301", *config)).out == "re: news\n"
    assert "re: hi" in (await longthread("chat", "--name", "заметки", *config, stdin="hi")).out
    assert "re: hi" in (await longthread("sessions", "show", "console:заметки", *config)).out
    assert "re: news" in world.telegram.texts(ADMIN)


@pytest.mark.parametrize(
    "name", ["a b", "a/b", "..", "#1", "a:b", "a\u202e", "a\xa0b", "a”", "é" * 65]
)
def test_what_is_no_name_is_still_refused(name):
    with pytest.raises(ConfigError, match=r"jobs\[1\]\.name: must be a name"):
        settings_from({"jobs": [HOURLY | {"name": name, "deliver_to": "console:main"}]})


def test_long_names_that_differ_only_at_the_end_have_their_own_folders(tmp_path):
    roots = {Workspace.of(f"job:{'朝' * 63}{last}", tmp_path).root for last in "日夜"}
    assert [len(root.name) for root in roots] == [255, 255]
