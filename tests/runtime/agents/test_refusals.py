"""No refusal leaves a chat stuck, whatever its words."""

import json
import random
import re

import pytest

from bot import texts
from runtime.agents.quirks import LIFETIME
from runtime.agents.recovery import MOST_REFUSALS
from runtime.context.parts import WITHHELD
from runtime.events import TrimReason
from runtime.providers.base import Fault, ProviderError
from tests.bot.jobs.harness import HOUR, HOURLY, passing, start, states
from tests.fakes import picky
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.picky import FakeOllama, PickyServer, banning, hidden_window, without_field
from tests.world import (
    ADMIN,
    GROUP,
    MEMBER,
    SUMMARY,
    World,
    calling,
    chatty,
    everything,
    rounds_made,
    said,
    wants_summary,
)

BAD = "purple heron"
REJECTED = texts.failure(ProviderError(Fault.REJECTED, ""))
POLICY = "Your request was flagged by our content filter."
LIST = ("list_files", {})
IN_GROUP = {"chat": GROUP, "user": MEMBER}
OPEN_GROUP = {"channels": {"telegram": {"allow_chats": [GROUP]}}}
SMALL = {"max_history_messages": 6, "compaction": {"strategy": "off"}}


@pytest.fixture
async def world(tmp_path):
    async with World(tmp_path, PickyServer(banning(BAD))) as world:
        yield world


@pytest.fixture
async def spare():
    async with FakeOpenAI(respond=lambda seen: "from the spare") as spare:
        yield spare


def with_fallback(spare):
    keys = {"kind": "openai", "model": spare.model, "base_url": spare.base_url}
    agents = {"default": {"provider": "main", "fallback": ["spare"]}}
    return {"providers": {"spare": keys | {"api_key": spare.api_key}}, "agents": agents}


async def calls_for(world, text, **where):
    before = len(world.model.bodies)
    assert (await world.say(text, **where))[0] == f"re: {text}"
    return len(world.model.bodies) - before


def learnt(world):
    rows = world.rows("SELECT value FROM marks WHERE name = 'provider:main'")
    return json.loads(rows[0][0]) if rows else None


@pytest.mark.parametrize("status", [400, 403, 422, 500])
async def test_a_refused_message_leaves_the_view_and_takes_nothing_with_it(world, status):
    world.model.status = status
    await world.start()
    await world.talk(6)
    assert await world.say(f"a {BAD}") == [REJECTED]
    assert len(world.model.refused) < 25
    await world.restart()
    assert await calls_for(world, "next") == 1
    assert "turn 0" in everything(world.last)
    assert learnt(world) is None
    assert world.rows("SELECT 1 FROM transcript WHERE text = ?", f"a {BAD}")
    assert "provider refused it" in (await world.say(f"/context {BAD}"))[0]


async def test_refused_calls_are_counted(world):
    await world.start()
    await world.say(BAD)
    await world.stop()
    assert world.rows("SELECT sum(calls) FROM usage") == [(len(world.model.bodies),)]


async def test_neither_recall_nor_a_summary_brings_a_refused_turn_back(world):
    await world.start(profile={"max_history_messages": 10})
    await world.say(f"my lighthouse keeps a {BAD}")
    world.model.refused.clear()
    await world.talk(12, "turn {} " + "of some length " * 10)
    await world.say("/compact")
    await world.say("what does my lighthouse keep?")
    assert world.events("compact_completed")
    assert not world.model.refused


@pytest.mark.parametrize("words", ["No.", POLICY])
async def test_a_mention_is_answered_without_the_talk_that_is_refused(world, words):
    world.model.words = lambda: words
    await world.start(profile=SMALL, **OPEN_GROUP)
    await world.say("@longthread_bot first", **IN_GROUP)
    await world.say(f"the lighthouse keeps a {BAD}", **IN_GROUP)
    reply, notice = await world.say("@longthread_bot hello", **IN_GROUP)
    assert (reply[:3], notice) == ("re:", texts.withheld(["overheard"]))
    assert "first" in everything(world.last)
    assert world.rows("SELECT 1 FROM transcript WHERE details LIKE ?", "%> the lighthouse%")
    await world.restart()
    world.model.refused.clear()
    for _ in range(6):
        await world.say("@longthread_bot what does the lighthouse keep?", **IN_GROUP)
    assert not world.model.refused


async def test_an_old_turn_that_is_refused_now_costs_only_the_older_part(world):
    world.model.habits = []
    await world.start()
    await world.say(f"the lighthouse keeps a {BAD}")
    await world.talk(9)
    world.model.habits = [banning(BAD)]
    reply, notice = await world.say("hello")
    assert (reply, notice[-40:]) == (
        "re: hello",
        texts.trimmed(6, TrimReason.PROVIDER_REFUSAL)[-40:],
    )
    assert "turn 8" in everything(world.last)
    assert (await world.say("what does the lighthouse keep?"))[1] == texts.withheld(["recalled"])
    assert await calls_for(world, "what does the lighthouse keep?") == 1


@pytest.mark.parametrize(("words", "told"), [("No.", []), (POLICY, [texts.AGAINST_POLICY])])
async def test_the_models_own_words_may_be_what_is_refused(world, words, told):
    world.model.words = lambda: words
    await world.start()
    await world.talk(3)
    world.model.respond = lambda seen: f"A {BAD}."
    await world.say("name a bird")
    world.model.respond = chatty
    assert [line for _ in told for line in await world.say("hello")] == told
    assert await world.say("hello") == ["re: hello", texts.TURN_REFUSED]
    assert "turn 0" in everything(world.last)
    await world.restart()
    assert await calls_for(world, "next") == 1


async def test_a_refused_tool_result_is_withheld(world):
    world.put_file("a.txt", BAD)
    await world.start()
    await world.talk(2)
    world.model.respond = calling(("read_file", {"path": "a.txt"}))
    assert await world.say("read it") == ["done", texts.withheld(["text"])]
    assert world.last.messages[-1].text == WITHHELD
    assert "turn 0" in everything(world.last)
    await world.restart()
    world.model.respond = chatty
    assert await calls_for(world, "next") == 1


async def test_a_model_that_goes_on_fetching_refused_text_still_gets_to_answer(world):
    for n in range(6):
        world.put_file(f"{n}.txt", BAD)
    await world.start()
    await world.talk(8)
    world.model.respond = calling(*[("read_file", {"path": f"{n}.txt"}) for n in range(6)])
    assert "done" in await world.say("read them")
    assert "turn 0" in everything(world.last)


async def test_a_refused_pin_is_named_and_stays(world):
    await world.start()
    await world.talk(2)
    await world.say(f"/pin {BAD}")
    world.model.respond = calling(LIST, ("read_file", {"path": "x"}), ("list_files", {"path": "."}))
    assert await world.say("hello") == [texts.PINS_WITHHELD, "done"]
    assert "turn 0" in everything(world.last)
    assert BAD in (await world.say("/pins"))[0]


async def test_reasoning_that_a_server_wants_back_is_kept_while_pins_are_left_out(world):
    await world.start()
    await world.say(f"/pin {BAD}")
    thought = Answer(calls=[LIST], reasoning="pondering")
    world.model.respond = lambda seen: "done" if rounds_made(seen) else thought
    assert "done" in await world.say("hello")
    assert "pondering" in str(world.last.body)


async def test_a_refused_pin_beside_other_refused_text_costs_no_turn(world):
    world.put_file("a.txt", BAD, GROUP)
    await world.start(**OPEN_GROUP)
    await world.say("@longthread_bot first", **IN_GROUP)
    await world.say(f"/pin {BAD}", chat=GROUP, user=ADMIN)
    await world.say(f"why the {BAD}?", **IN_GROUP)
    world.model.respond = calling(LIST, ("read_file", {"path": "a.txt"}))
    posts = await world.say("@longthread_bot hello", **IN_GROUP)
    assert (posts.count("done"), posts.count(texts.PINS_WITHHELD)) == (1, 1)
    assert "first" in everything(world.last)


@pytest.mark.parametrize(
    ("habit", "form"),
    [
        (without_field("stream_options"), "no_stream_options"),
        (without_field("max_tokens"), "no_output_limit"),
        (without_field("tools"), "tools_in_prompt"),
        (picky.output_limit(4096), "short_answers"),
        (picky.no_system_role, "no_system_role"),
    ],
)
async def test_a_demand_is_met_and_remembered_for_a_day(world, habit, form):
    world.model.habits, world.model.status = [habit], 422
    await world.start()
    assert await calls_for(world, "one") > 1
    assert form in learnt(world)["form"]
    await world.restart()
    assert await calls_for(world, "two", user=MEMBER) == 1
    world.model.habits = []
    world.clock.advance(LIFETIME)
    await world.say("three")
    assert habit(world.model.bodies[-1])


@pytest.mark.parametrize("habit", [picky.short_ids, picky.no_user_after_tool, picky.alternating])
async def test_a_history_that_a_server_cannot_take_is_reshaped_and_kept(world, habit):
    world.model.respond = lambda seen: "" if rounds_made(seen) else Answer("Looking.", [LIST])
    await world.start()
    await world.say("look")
    world.model.habits, world.model.respond = [habit], chatty
    assert await world.say("hello") == ["re: hello"]
    first = [call.id for message in world.last.messages for call in message.calls]
    assert await calls_for(world, "again") == 1
    assert [call.id for message in world.last.messages for call in message.calls] == first != []


async def test_a_known_wording_takes_one_more_call(world, caplog):
    world.model.habits = [without_field("tools")]
    world.model.words = lambda: "registry.example/smol does not support tools"
    await world.start()
    assert await calls_for(world, "one") == 2
    assert "tool_mode" in caplog.text


async def test_a_form_that_only_hides_one_chats_text_is_not_remembered(world):
    world.model.habits = [lambda body: "tools" in body and banning(BAD)(body)]
    await world.start()
    assert await world.say(BAD) == [f"re: {BAD}"]
    await world.say("hello", user=MEMBER)
    assert world.last.tools
    assert learnt(world) is None


async def test_a_hidden_window_is_found_and_summaries_then_come_in_time(world):
    world.model.habits = [hidden_window(6000)]
    await world.start()
    for n in range(60):
        assert (await world.say(f"turn {n} " + "lorem ipsum " * 80))[0].startswith(f"re: turn {n}")
        if n == 45:
            world.model.refused.clear()
    assert 4000 < learnt(world)["window"] < 6000
    assert world.events("compact_completed")
    assert not world.model.refused


@pytest.mark.parametrize("status", [413, 429])
async def test_a_limit_per_minute_that_counts_the_allowance_costs_no_turn(world, status):
    await world.start()
    await world.talk(3)
    world.model.habits, world.model.status = [picky.output_limit(3000)], status
    world.model.words = lambda: "Request too large on tokens per minute: Limit 6000, Requested 9400"
    assert await world.say("hello") == ["re: hello"]
    assert "turn 0" in everything(world.last)


@pytest.mark.parametrize("tells", [True, False])
async def test_a_server_that_drops_input_in_silence_is_found_out(tmp_path, tells):
    async with World(tmp_path, FakeOllama(4096, tells=tells)) as world:
        await world.start()
        await world.talk(25, "turn {} " + "lorem ipsum " * 80)
        assert tells is (not world.model.dropped)
        world.model.dropped = 0
        await world.talk(10, "more {} " + "lorem ipsum " * 80)
        assert not world.model.dropped
        assert world.events("compact_completed")


async def test_a_thrifty_tokenizer_is_not_taken_for_a_window(tmp_path):
    async with World(tmp_path, FakeOllama(10**6, tells=False, bytes_per_token=8)) as world:
        await world.start()
        await world.talk(15, "turn {} " + "lorem ipsum " * 80)
        assert learnt(world) is None


@pytest.mark.parametrize("words", ["No.", "prompt is too long"])
async def test_the_fallback_comes_last_and_the_view_stays_whole(world, spare, words):
    world.model.words = lambda: words
    await world.start(**with_fallback(spare))
    await world.talk(4)
    assert await world.say(BAD) == ["from the spare"]
    assert "turn 0" in everything(spare.requests[-1])
    assert await calls_for(world, "hello", user=MEMBER) == 1


async def test_a_refusal_on_policy_is_neither_reworded_nor_sent_on(world, spare):
    world.model.words = lambda: POLICY
    await world.start(**with_fallback(spare))
    await world.talk(2)
    for tries in (1, 2):
        assert await world.say(BAD) == [texts.AGAINST_POLICY]
        assert len(world.model.refused) == tries
    assert not spare.requests
    assert await calls_for(world, "hello") == 1
    assert "turn 0" in everything(world.last)


@pytest.mark.parametrize("text", ["I cannot help with that.", ""])
async def test_a_turn_that_claude_declines_is_posted_and_leaves(claude_world, spare, text):
    world = claude_world
    world.model.respond = lambda seen: (
        Answer(text, stop="refusal") if BAD in everything(seen) else chatty(seen)
    )
    await world.start(**with_fallback(spare), **OPEN_GROUP)
    await world.say(BAD, **IN_GROUP)
    [told] = await world.say("@longthread_bot well?", **IN_GROUP)
    assert told == (f"{text}\n\n{texts.DECLINED}" if text else texts.AGAINST_POLICY)
    assert (len(world.model.requests), spare.requests) == (1, [])
    assert (await world.say("@longthread_bot hello", **IN_GROUP))[0].startswith("re:")


async def test_a_refused_message_can_be_retried(world):
    await world.start()
    await world.say(BAD)
    world.model.habits = []
    assert await world.say("/retry") == [f"re: {BAD}"]


async def test_the_calls_of_a_turn_are_bounded(world):
    world.put_file("a.txt", BAD)
    await world.start(profile={"max_tool_iterations": 50})
    await world.talk(8)
    world.model.respond = calling(*[("read_file", {"path": "a.txt"})] * 50)
    assert (await world.say("read it"))[-1] == REJECTED
    assert len(world.model.refused) == MOST_REFUSALS


async def test_a_summary_is_written_around_what_is_refused(world):
    world.model.habits = []
    await world.start()
    await world.talk(5, "early {} " + "lorem ipsum " * 30)
    await world.say(BAD)
    await world.talk(12, "late {} " + "lorem ipsum " * 30)
    world.model.habits = [banning(BAD)]
    await world.say("/compact")
    assert world.events("compact_completed")
    read = "".join(everything(seen) for seen in world.model.requests if wants_summary(seen))
    assert "early 0" in read
    assert "late 3" in read
    assert await calls_for(world, "hello") == 1


async def test_jobs_and_subagents_recover_too(world):
    def respond(seen):
        calls = [("read_file", {"path": "a.txt"})]
        if said(seen) != "look":
            calls = [("write_file", {"path": "a.txt", "content": BAD})]
            calls.append(("subagent", {"task": "look"}))
        return calling(*calls)(seen)

    world.model.respond = respond
    world.model.habits = [picky.short_ids, without_field("stream_options"), banning(BAD)]
    await start(world, HOURLY)
    await passing(world, HOUR)
    assert states(world) == ["ok"]
    assert any(seen.messages[-1].text == WITHHELD for seen in world.model.requests)


WORDS = ["no", "nein", "invalid", "request", "input", "拒否", "field", "error", "upstream", "42"]


@pytest.mark.parametrize("seed", [*range(14), 50, 56])
async def test_whatever_came_before_a_harmless_message_is_answered(world, seed):
    draw, written = random.Random(seed), []
    field = draw.choice(["stream_options", "tool_choice", "max_tokens", "tools"])
    order = draw.choice([picky.no_user_after_tool, picky.alternating])
    habits = [without_field(field), order, picky.short_ids, picky.string_contents]
    habits += [hidden_window(draw.randint(3500, 6000)), banning(BAD), banning(BAD)]
    world.model.habits = draw.sample(habits, draw.randint(2, len(habits)))
    world.model.status = draw.choice([400, 400, 404, 422, 500])
    world.model.words = lambda: " ".join(draw.choices(WORDS, k=draw.randint(1, 9)))

    def respond(seen):
        if "Write a summary" in seen.messages[-1].text:
            return SUMMARY
        if "with the word OK" in seen.messages[-1].text:
            return "OK"
        written.append(text := f"answer-{len(written)}-end")
        if seen.tools_allowed and draw.random() < 0.35:
            return Answer(text, [("read_file", {"path": draw.choice(["bad", "long", "none"])})])
        return f"{text} {BAD}" if draw.random() < 0.1 else text

    world.model.respond = respond
    world.put_file("bad", BAD, GROUP)
    world.put_file("long", "a line of text\n" * 2000, GROUP)
    await world.start(**OPEN_GROUP)
    for _ in range(14):
        before = len(written)
        match draw.choice(["bad", "overheard", "long", "long", "restart", "harmless", "harmless"]):
            case "bad":
                await world.say(f"@longthread_bot about the {BAD}", **IN_GROUP)
            case "overheard":
                await world.say(f"about the {BAD}", **IN_GROUP)
            case "restart":
                await world.restart()
            case kind:
                filler = "lorem ipsum " * 300 * (kind == "long")
                posts = await world.say(f"@longthread_bot what about it? {filler}", **IN_GROUP)
                assert len(written) > before
                assert REJECTED not in posts
    assert re.findall(r"answer-\d+-end", "\n".join(world.telegram.texts(GROUP))) == written
    assert (await world.say("hello", user=ADMIN))[0].startswith("answer-")


def declining(text):
    def respond(seen):
        return Answer(text, stop="refusal") if BAD in everything(seen) else chatty(seen)

    return respond


@pytest.mark.parametrize("text", ["I cannot help with that.", ""])
async def test_a_model_that_declines_over_an_earlier_turn_blocks_no_chat(claude_world, text):
    world = claude_world
    await world.start()
    await world.talk(3)
    await world.say(BAD)
    world.model.respond = declining(text)
    await world.say("hello")
    assert await world.say("hello") == ["re: hello", texts.TURN_REFUSED]
    await world.say("next")
    assert "turn 0" in everything(world.last)


@pytest.mark.parametrize("text", ["I cannot help with that.", ""])
async def test_a_message_that_is_declined_twice_is_sent_once_each_time(claude_world, text):
    world = claude_world
    world.model.respond = declining(text)
    await world.start()
    await world.talk(3)
    assert await world.say(BAD) == await world.say(BAD)
    assert sum(BAD in everything(seen) for seen in world.model.requests) == 2


async def test_a_pin_that_is_against_policy_costs_one_message_and_not_every_other(world):
    world.model.words = lambda: POLICY
    await world.start()
    await world.say(f"/pin {BAD}")
    assert await world.say("hello") == [texts.AGAINST_POLICY]
    assert await world.talk(3, "hello") == ["re: hello", texts.PINS_WITHHELD] * 3


async def test_a_reply_to_the_words_that_are_refused_costs_only_their_turn(world):
    await world.start()
    await world.talk(3)
    world.model.respond = lambda seen: f"A {BAD}."
    await world.say("name a bird")
    world.model.respond = chatty
    assert (await world.say("why?", reply_to=world.telegram.sent[-1]))[0] == "re: why?"
    assert "turn 0" in everything(world.last)


async def test_a_persistent_job_does_not_keep_a_run_that_was_declined(claude_world):
    world = claude_world
    world.model.respond = lambda seen: Answer(f"The {BAD}", stop="refusal")
    await start(world, HOURLY | {"history": "persistent"})
    await passing(world, HOUR)
    world.model.respond = chatty
    await passing(world, HOUR)
    assert BAD not in everything(world.last)


async def test_words_that_a_server_only_echoes_do_not_make_a_refusal_one_of_policy(world):
    await world.start()
    fault = {"loc": ["body", "messages", 1], "msg": "Extra inputs", "input": "is this unsafe?"}
    world.model.fail(422, {"detail": [fault]})
    assert await world.say("is this unsafe?") == ["re: is this unsafe?"]
