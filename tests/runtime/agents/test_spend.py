"""Caps, warnings and the usage reports."""

import json
import time

import pytest

from runtime.providers.base import Usage
from runtime.providers.prices import Prices
from runtime.providers.settings import ProviderSettings
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.process import longthread
from tests.runtime.chats.test_chat import LIST
from tests.runtime.chats.test_compaction import SMALL, summaries
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling

BIG = "x" * 4000  # a call with it takes about 1500 tokens
PRICES = {"prices": {"input": 1000, "output": 1000}}  # so 1000 tokens cost 1
OPEN = {"telegram": {"allow_from": "*"}}
RESET = "today's limit. It resets at 00:00 UTC on 4 Mar."


@pytest.mark.parametrize("cap", [{"daily_tokens_per_user": 1000}, {"daily_cost_per_user": 1}])
async def test_a_persons_cap_follows_them_spares_others_and_resets(world, cap):
    await world.start(limits=cap, provider=PRICES, channels=OPEN)
    await world.say(BIG, user=MEMBER)
    await world.say("/forget confirm", user=MEMBER)
    await world.restart()
    assert await world.say("more", user=MEMBER) == [f"You have reached {RESET}"]
    assert (
        await world.ask("@longthread_bot hi", user=MEMBER, chat=GROUP)
        == f"You have reached {RESET}"
    )
    for command in ("/compact", "/retry"):
        assert await world.say(command, user=MEMBER) == [f"You have reached {RESET}"]
    assert len(world.model.requests) == 1
    assert await world.ask("@longthread_bot hi", user=7, chat=GROUP) == "re: hi"
    world.clock.advance(12 * 3600)
    assert await world.ask("/retry", user=MEMBER) == "re: more"


@pytest.mark.parametrize("cap", [{"daily_tokens_per_chat": 1000}, {"daily_cost_per_chat": 1}])
async def test_a_chats_cap_holds_for_all_its_members_and_no_other_chat(world, cap):
    await world.start(limits=cap, provider=PRICES, channels=OPEN)
    await world.say(f"@longthread_bot {BIG}", user=7, chat=GROUP)
    assert (
        await world.ask("@longthread_bot hi", user=8, chat=GROUP)
        == f"This chat has reached {RESET}"
    )
    assert await world.ask("hi", user=7) == "re: hi"


@pytest.mark.parametrize("cap", [{"daily_tokens": 1000}, {"daily_cost": 1}])
async def test_the_overall_cap_stops_chats_and_jobs(world, cap):
    job = {"name": "j", "every": "1h", "prompt": "p", "deliver_to": f"telegram:{MEMBER}"}
    await world.start(limits=cap, provider=PRICES, jobs=[job])
    await world.say(BIG, user=MEMBER)
    assert await world.ask("hi") == f"I have reached {RESET}"
    world.clock.advance(3600)
    await until(lambda: RESET in world.telegram.texts(MEMBER)[-1])
    assert len(world.model.requests) == 1


async def test_the_cap_is_checked_between_tool_rounds_and_before_a_summary(world):
    world.model.respond = calling(*[LIST] * 9)
    await world.start(limits={"daily_tokens_per_chat": 2500}, admins=[])
    assert await world.say(BIG, user=MEMBER) == [f"This chat has reached {RESET}"]
    assert len(world.model.requests) == 2


async def test_a_summary_is_not_written_past_the_cap(world):
    await world.start(limits={"daily_tokens_per_chat": 5000}, profile=SMALL)
    await world.talk(3)
    await world.say(BIG * 4)
    assert summaries(world) == []
    assert "daily_tokens_per_chat" in world.events("compact_failed")[0]["reason"]


async def test_a_stopped_call_counts(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start(limits={"daily_tokens_per_user": 1000})
    await world.post(BIG, user=MEMBER)
    await gate.reached()
    await world.say("/stop", user=MEMBER)
    assert await world.ask("again", user=MEMBER) == f"You have reached {RESET}"


async def test_admins_are_warned_at_80_percent_once_a_day(world):
    no_tools = {"default": {"tools": {"deny": ["*"]}}}  # so that only the messages count
    await world.start(limits={"daily_tokens_per_user": 1350}, agents=no_tools)
    await world.say("hi", user=MEMBER)
    assert world.telegram.texts(ADMIN) == []
    await world.say(BIG, user=MEMBER)
    (warning,) = world.telegram.texts(ADMIN)
    assert warning.startswith(f"⚠️ telegram:{MEMBER} is at 8")
    assert "limits.daily_tokens_per_user" in warning
    await world.restart()
    await world.say("more", user=MEMBER)
    assert world.telegram.texts(ADMIN) == [warning]


async def test_usage_shows_the_caps_and_keeps_the_total_for_admins(world):
    await world.start(limits={"daily_tokens_per_user": 50_000}, provider=PRICES)
    await world.say(BIG, user=MEMBER)
    (mine,), (theirs,) = await world.say("/usage", user=MEMBER), await world.say("/usage")
    thousands = world.last.tokens // 1000
    assert mine.splitlines()[1].startswith(f"You: {thousands}.")
    assert f" of 50k tokens, cost {thousands}." in mine
    assert "All chats" not in mine
    assert f"All chats and jobs: {thousands}." in theirs


async def test_the_usage_command_adds_up_to_what_the_provider_reported(world):
    world.clock.time = time.time()
    await world.start(profile=SMALL, provider=PRICES)
    await world.talk(4, "{}" + BIG)
    await world.say("hi", user=MEMBER)
    config = world.config_file(provider=PRICES)
    await longthread("ask", "hi", "--config", config)
    report = json.loads((await longthread("usage", "--json", "--config", config)).out)
    (total,), seen = report["total"], world.model.requests
    assert (total["calls"], total["input_tokens"]) == (7, sum(s.tokens for s in seen))
    assert total["cache_miss_tokens"] == sum(s.tokens for s in seen if not s.cache_read)
    billed = total["input_tokens"] + total["output_tokens"] - sum(s.cache_read for s in seen) / 2
    assert total["cost"] == pytest.approx(billed / 1000)
    calls = {
        k: [(x["name"], x["calls"]) for x in report[k]] for k in ("people", "jobs", "compactions")
    }
    assert calls == {
        "people": [(f"telegram:{ADMIN}", 4), (f"telegram:{MEMBER}", 1)],
        "jobs": [("job:@ask", 1)],
        "compactions": [(f"telegram:{ADMIN}", 1)],
    }
    assert "COMPACTIONS" in (await longthread("usage", "--config", config)).out


async def test_a_cost_cap_needs_prices(world):
    result = await longthread("run", "--config", world.config_file(limits={"daily_cost": 5}))
    assert (result.code, "providers.main.prices" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("more", "ttl", "cost"),
    [
        ({}, None, 13),
        ({}, 300, 8.1),
        ({}, 3600, 9.6),
        ({"cache_read": 0, "cache_write": 3}, 300, 11),
    ],
)
def test_cached_tokens_have_their_own_prices(more, ttl, cost):
    usage = Usage(9_000_000, 1_000_000, cache_read_tokens=6_000_000, cache_write_tokens=2_000_000)
    assert Prices(input=1, output=4, **more).cost(usage, ttl) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("keys", "read", "write"),
    [
        ({"model": "gpt-5.6-terra"}, 1, 12.5),
        ({"model": "openai/GPT-6-sol"}, 1, 12.5),
        ({"model": "gpt-4.1-mini"}, 2.5, 10),
        ({"model": "o3"}, 2.5, 10),
        ({"model": "o3-mini"}, 5, 10),
        ({"model": "models/gemini-3.5-flash"}, 1, 10),
        ({"model": "gemini-2.0-flash"}, 2.5, 10),
        ({"model": "deepseek-v4-pro"}, 1, 10),
        ({"model": "x-ai/grok-4.7"}, 2.5, 10),
        ({"model": "gpt-oss-120b"}, 5, 10),
        ({"model": "anthropic/claude-sonnet-5"}, 1, 12.5),
        ({"model": "any", "kind": "anthropic", "api_key": "k"}, 1, 20),
        ({"model": "gpt-5", "prices": {"input": 10, "output": 1, "cache_read": 0}}, 0, 12.5),
    ],
)
def test_unset_cache_prices_follow_the_models_family(keys, read, write):
    usual = {"kind": "openai", "prices": {"input": 10, "output": 40}}
    prices = ProviderSettings(**usual | keys).full_prices
    assert (prices.cache_read, prices.cache_write) == (read, write)


async def test_a_chats_cached_input_is_billed_at_the_assumed_price(world):
    world.clock.time = time.time()
    provider = {"model": "gpt-5.6-terra", "prices": {"input": 2, "output": 0}}
    await world.start(provider=provider)
    await world.talk(4, "{} " + "word " * 1000)
    sent = sum(seen.tokens for seen in world.model.requests)
    cached = sum(seen.cache_read for seen in world.model.requests)
    config = world.config_file(provider=provider)
    spent = json.loads((await longthread("usage", "--json", "--config", config)).out)
    assert cached > sent / 2
    assert spent["total"][0]["cost"] == pytest.approx(((sent - cached) * 2 + cached * 0.2) / 1e6)
    checked = await longthread("config", "check", "--config", config)
    assert "prices.cache_read is unset, so 0.2 is assumed" in checked.out


async def test_a_capped_persons_messages_cost_the_group_neither_tokens_nor_turns(world):
    limits, profile = {"daily_tokens_per_user": 2000}, {"max_history_messages": 4}
    await world.start(limits=limits, channels=OPEN, profile=profile, admins=[])
    await world.say(BIG, user=MEMBER)
    await world.say("@longthread_bot first", user=7, chat=GROUP)
    for _ in range(5):
        await world.say(f"@longthread_bot {BIG}", user=MEMBER, chat=GROUP)
    await world.say("@longthread_bot second", user=7, chat=GROUP)
    assert (len(world.last.messages), world.notices) == (3, [])


async def test_an_answer_with_no_text_is_charged_as_reported(any_world):
    world = any_world
    world.model.respond = lambda seen: Answer(reasoning="hm " * 2000)
    await world.start()
    await world.say("hi")
    ((tokens_in, tokens_out),) = world.rows("SELECT input_tokens, output_tokens FROM usage")
    assert (tokens_in, tokens_out > 1500) == (world.last.tokens, True)


async def test_what_another_process_spends_is_warned_of_by_the_daemon(world):
    world.clock.time, limits = time.time(), {"daily_tokens": 1000}
    await world.start(limits=limits)
    await longthread("ask", BIG, "--config", world.config_file(limits=limits))
    await world.say("hi", user=MEMBER)
    assert "limits.daily_tokens " in world.telegram.texts(ADMIN)[0]
