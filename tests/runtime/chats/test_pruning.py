"""Cache-TTL pruning through the whole daemon."""

import pytest

from bot.config.load import settings_from
from tests.world import ADMIN, calling, chatty

READ = ("read_file", {"path": "f"})


def trimmed(seen):
    return sum("[shortened from" in message.text for message in seen.messages)


async def fill(world, **options):
    await world.start(**options)
    world.put_file("f", "x" * 14_000)
    world.model.respond = calling(READ)
    await world.talk(4)
    world.model.respond = chatty


async def test_pruning_waits_for_a_cold_cache_and_its_bytes_stay(claude_world):
    world = claude_world
    await fill(world)
    world.clock.advance(3600)
    await world.say("still warm")
    assert trimmed(world.last) == 0
    world.clock.advance(3601)
    await world.say("cold")
    pruned = world.last
    assert trimmed(pruned) == 3
    await world.restart()
    await world.say("warm again")
    assert world.last.messages[:-2] == pruned.messages
    assert world.last.cache_read >= pruned.tokens
    assert (len(world.events("context_pruned")), world.notices) == (1, [])
    assert world.rows("SELECT count(*) FROM transcript WHERE length(text) = 14000") == [(4,)]


@pytest.mark.parametrize(
    ("provider", "rules", "idle", "prunes"),
    [
        ({}, {"mode": "off"}, 9999, False),
        ({}, {"ttl": "1m"}, 61, True),
        ({"cache_ttl": "5m"}, {}, 301, True),
    ],
)
async def test_an_explicit_value_wins(claude_world, provider, rules, idle, prunes):
    await fill(claude_world, provider=provider, profile={"context_pruning": rules})
    claude_world.clock.advance(idle)
    await claude_world.say("later")
    assert bool(trimmed(claude_world.last)) is prunes


@pytest.mark.parametrize(
    ("model", "mode", "prunes"),
    [
        ("gpt-x", "cache-ttl", False),
        ("anthropic/claude-x", None, False),
        ("anthropic/claude-x", "cache-ttl", True),
    ],
)
async def test_elsewhere_it_is_only_for_claude_and_only_if_asked_for(world, model, mode, prunes):
    world.model.window = 200_000
    await fill(world, provider={"model": model}, profile={"context_pruning": {"mode": mode}})
    world.clock.advance(301)
    await world.say("later")
    assert bool(trimmed(world.last)) is prunes


@pytest.mark.parametrize(
    ("provider", "ttl", "heartbeat"),
    [
        ({"kind": "anthropic", "api_key": "k"}, "1h", 1800),
        ({"kind": "anthropic", "auth_token": "k"}, "5m", 3600),
        ({"kind": "openai", "api_key": "k"}, None, 1800),
    ],
)
def test_the_defaults_by_provider(provider, ttl, heartbeat):
    settings = settings_from(
        {
            "providers": {"main": provider | {"model": "m"}},
            "channels": {"telegram": {"token": "1:a"}},
            "heartbeat": {"prompt": "p", "deliver_to": f"telegram:{ADMIN}"},
        }
    )
    assert (settings.providers["main"].cache_ttl, settings.all_jobs[0].every) == (ttl, heartbeat)
