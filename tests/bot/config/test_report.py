"""What `config check` says of a profile."""

import pytest

from bot.config.load import settings_from
from bot.config.report import report
from tests.process import longthread


@pytest.mark.parametrize(
    ("profile", "says"),
    [
        ({}, "by model at 40 messages or 75% of the free budget, keeping the last 10"),
        ({"compaction": {"strategy": "rules"}}, "by rules at 24 messages or 3000 tokens"),
        ({"compaction": {"strategy": "off"}}, "chats: no compaction"),
        (
            {"max_history_messages": 5},
            "at 4 messages or 75% of the free budget, keeping the last 5",
        ),
        ({"max_context_tokens": 0}, "a budget of what the window allows"),
        ({"history_pruning": {"enabled": True}}, "a budget of 8192 tokens"),
        ({"max_tool_iterations": 50, "trim_headroom": 0.1}, "trimmed to 90% of the cap of 102"),
        ({"max_tool_iterations": 50}, "single messages are dropped at the cap of 50"),
    ],
)
def test_the_limits_are_the_effective_ones(profile, says):
    assert says in "\n".join(report(settings_from({"runtime_profiles": {"default": profile}})))


async def test_a_persona_that_would_stop_a_start_or_a_reload_fails_the_check(world):
    (world.folder / "SOUL.md").write_bytes(b"\xff\xff\xff")
    path = world.config_file(agents={"default": {"persona_dir": "."}})
    done = await longthread("config", "check", "--config", path)
    assert (done.code, done.out, "SOUL.md" in done.err) == (1, "", True)
