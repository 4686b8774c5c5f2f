"""Prices from the built-in list, and what is shown when there is none."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import genai_prices
import pytest

from bot.config.load import settings_from
from runtime.providers.base import Usage
from runtime.providers.list_prices import find_tariff
from runtime.providers.settings import ProviderSettings
from runtime.store.migrations import MIGRATIONS, migrate
from tests.process import longthread

NOON = datetime(2027, 3, 3, 12, tzinfo=UTC)
PROXY = {"kind": "openai", "base_url": "http://127.0.0.1:1/v1"}


def cost(keys, usage, when=NOON, **found):
    tariff = find_tariff(ProviderSettings(**keys), **found)
    return tariff and tariff(when.timestamp(), usage.input_tokens).cost(usage, None)


@pytest.mark.parametrize("tokens", [10_000, 300_000])
@pytest.mark.parametrize("hour", [12, 20])
@pytest.mark.parametrize(
    ("keys", "vendor", "model"),
    [
        ({"kind": "anthropic"}, "anthropic", "claude-sonnet-5-6"),
        ({"kind": "openai-responses"}, "openai", "gpt-5.6-terra"),
        ({"preset": "openrouter"}, "openrouter", "qwen/qwen3-32b"),
        ({"preset": "gemini"}, "google", "gemini-2.5-pro"),
        ({"preset": "deepseek"}, "deepseek", "deepseek-chat"),
        ({"preset": "mistral"}, "mistral", "mistral-large-latest"),
        ({"preset": "groq"} | PROXY, "groq", "llama-3.3-70b-versatile"),
        ({"preset": "xai"}, "x-ai", "grok-4"),
        (PROXY, "anthropic", "claude-sonnet-4-5"),
    ],
)
def test_a_call_costs_what_the_lists_own_calculator_says(keys, vendor, model, hour, tokens):
    counts = {"input_tokens": tokens, "output_tokens": 500}
    counts |= {"cache_read_tokens": 6000, "cache_write_tokens": 1000}
    when = NOON.replace(hour=hour)
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**counts), model, provider_id=vendor, genai_request_timestamp=when
    )
    ours = cost(keys | {"model": model}, Usage(**counts), when)
    assert 0 < ours == pytest.approx(float(theirs.total_price))


def test_the_long_cache_is_dearer_to_write():
    keys = {"kind": "anthropic", "model": "claude-sonnet-5-6"}
    usage = Usage(1000, cache_write_tokens=1000)
    assert cost(keys | {"cache_ttl": "1h"}, usage) == 2 * cost(keys, Usage(1000))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"kind": "local"}, 0),
        ({"preset": "vllm", "model": "deepseek-chat"}, 0),
        ({"preset": "ollama", "model": "gpt-oss:120b-cloud"}, None),
        ({"preset": "ollama", "model": "gemma4", "base_url": "https://ollama.com/v1"}, None),
        (PROXY | {"model": "mistral-7b"}, None),
        (PROXY | {"model": "gpt-oss-20b"}, None),
        ({"preset": "groq", "model": "not-yet-listed"}, None),
        ({"preset": "xai", "model": "grok-4", "prices": {"input": 7, "output": 0}}, 7),
        ({"kind": "local", "prices": {"input": 7, "output": 0}}, 7),
    ],
)
def test_free_unknown_and_own_prices(keys, expected):
    assert cost(keys, Usage(1_000_000, 10)) == expected


def test_a_server_that_turns_out_to_be_ollama_is_free_without_a_preset():
    assert cost(PROXY | {"model": "qwen3"}, Usage(1000), self_hosted=True) == 0


async def test_an_unknown_price_is_never_shown_as_a_number(world):
    listed = world.config()["providers"]["main"] | {"model": "gpt-5.6-terra"}
    await world.start(providers={"listed": listed})
    await world.say("hi")
    assert "tokens, cost unknown" in await world.ask("/usage")
    await world.say("/model listed")
    world.model.model = listed["model"]
    await world.say("hi")
    mixed = await world.ask("/usage")
    assert ("cost 0.0" in mixed, "plus calls whose price is unknown" in mixed) == (True, True)
    options = "usage", "--config", world.config_file(), "--days", 36500
    with closing(sqlite3.connect(world.data / "longthread.db")) as db, db:
        db.execute("UPDATE usage SET day = '2020-01-01'")  # the command reads the real clock
    rows = {line.split()[0]: line for line in (await longthread(*options)).out.split("\n") if line}
    assert rows["main"].endswith("  unknown")
    assert rows["total"].endswith(f" {rows['listed'].split()[-1]} + unknown")
    (total,) = json.loads((await longthread(*options, "--json")).out)["total"]
    assert (total["calls"], total["unpriced_calls"]) == (2, 1)


async def test_a_free_model_shows_no_cost(world):
    await world.start(provider={"preset": "vllm"})
    await world.say("hi")
    assert "cost" not in await world.ask("/usage")


async def test_a_cost_cap_takes_a_list_price_and_doctor_names_an_unknown_one(world):
    capped = {"limits": {"daily_cost": 5}}
    assert settings_from(world.config(provider={"model": "gpt-5.6-terra"}, **capped))
    result = await longthread("doctor", "--config", world.config_file(**capped))
    assert result.code != 0
    assert "required by a cost cap, since this model's price is unknown" in result.out + result.err


def test_calls_that_a_release_stored_without_a_cost_are_unknown():
    with closing(sqlite3.connect(":memory:")) as db:
        for statement in (*MIGRATIONS[0], *MIGRATIONS[1], "PRAGMA user_version = 2"):
            db.execute(statement)
        rows = [("a", "priced", 100, 0.5), ("a", "unpriced", 100, 0), ("b", "refused", 0, 0)]
        db.executemany(
            "INSERT INTO usage VALUES ('d', ?, 'p', 'turn', ?, 3, ?, 0, 0, 0, ?, 0, 0)", rows
        )
        accounts = ["chat a", "chat b", "everyone", "person p"]
        db.executemany("INSERT INTO spend VALUES ('d', ?, 0, 0)", zip(accounts))
        migrate(db, "old")
        assert db.execute("SELECT unpriced_calls FROM usage").fetchall() == [(0,), (3,), (0,)]
        assert db.execute("SELECT unpriced_calls FROM spend").fetchall() == [(3,), (0,), (3,), (3,)]
