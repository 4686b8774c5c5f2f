"""No MCP server breaks a chat, whatever it lists or answers."""

import io
import json
import random
from dataclasses import replace

import pytest
from PIL import Image

from runtime.providers.base import ToolSpec
from tests.fakes.listed_mcp_server import serving
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.waiting import until
from tests.runtime.tools.test_mcp_result import image
from tests.runtime.tools.test_schema import TEXT, assert_portable, having
from tests.world import ADMIN, calling, chatty, everything, said

TIDES = "mcp_s__zz_tides"


@pytest.fixture
def serve(caplog):
    caplog.set_level("INFO", "runtime")

    async def start(world, tools, **options):
        caplog.clear()
        await world.start(mcp={"servers": {"s": serving(world.folder, tools)}}, **options)
        await until(lambda: "server s is up" in caplog.text, 60)

    return start


def many(count, words=1):
    schema = having(id=TEXT)
    tools = [
        {"name": f"t{n}", "description": "filler " * words, "inputSchema": schema}
        for n in range(count)
    ]
    return [
        *tools,
        {"name": "zz_tides", "description": "High water. " * words, "inputSchema": schema},
    ]


def finding(seen):
    """Like a real model, it calls only what is declared."""
    last = seen.messages[-1]
    if "tides" not in said(seen):
        return chatty(seen)
    if last.role == "tool" and not last.text.startswith("Found"):
        return last.text
    if TIDES in seen.tools:
        return Answer(calls=[(TIDES, {"id": "Hull"})])
    return Answer(calls=[("find_tools", {"query": "high water"})])


RAN = json.dumps(["zz_tides", {"id": "Hull"}])


def declared_tokens(seen):
    return sum(ToolSpec(**tool["function"]).tokens for tool in seen.body["tools"])


async def test_bad_schemas_are_mended_or_cost_only_their_own_tool(world, serve, caplog):
    query = having(tags={"type": "array"}, **{"filter[a]": having(**{"$gt": TEXT})})
    tools = [
        {"name": "query", "description": "d" * 9000, "inputSchema": query},
        {"name": "either", "inputSchema": {"anyOf": [having(a=TEXT), having(b=TEXT)]}},
        {"name": "php", "inputSchema": {"type": "object", "properties": [], "required": None}},
        {"name": "bare", "description": None, "outputSchema": {"type": "array"}},
        {"name": "text", "inputSchema": TEXT},
        {"description": "no name"},
    ]
    await serve(world, tools)
    world.model.respond = calling(("mcp_s__query", {"filter_a": {"gt": "1"}}))
    assert await world.say("go") == ["done"]
    assert json.loads(world.last.messages[-1].text) == ["query", {"filter[a]": {"$gt": "1"}}]
    theirs = [t["function"] for t in world.last.body["tools"] if "mcp_" in t["function"]["name"]]
    assert [tool["name"][7:] for tool in theirs] == ["bare", "either", "php", "query"]
    for tool in theirs:
        assert_portable(tool["parameters"])
        assert len(tool["description"]) <= 1024
    assert "the tool 'text' is left out: its arguments are not an object" in caplog.text
    assert "find_tools" not in world.last.tools


@pytest.mark.parametrize("vision", ["works", "is off", "is refused"])
async def test_the_model_gets_a_results_data_and_its_image_if_it_can_see(any_world, serve, vision):
    world = any_world
    result = {
        "content": [{"type": "text", "text": "1 row"}, image()],
        "structuredContent": {"n": 7},
    }
    world.model.vision = vision == "works"
    await serve(world, [{"name": "t", "result": result}], provider={"vision": vision != "is off"})
    call = Answer(calls=[("mcp_s__t", {})])
    world.model.respond = lambda seen: "done" if "1 row" in everything(seen) else call
    for text in ("go", "and now?"):
        assert await world.say(text) == ["done"]
        assert '1 row\n[image 1]\n{"n": 7}' in everything(world.last)
        assert sum(message.images for message in world.last.messages) == (vision == "works")
        assert ("you cannot see it" in everything(world.last)) == (vision != "works")
        await world.restart()


@pytest.mark.parametrize(
    ("size", "kind"), [((1500, 1200), "PNG"), ((4, 12000), "PNG"), ((9, 9), "GIF"), ((9, 9), "BMP")]
)
async def test_an_image_that_a_provider_would_refuse_arrives_as_a_jpeg(world, serve, size, kind):
    noise = random.Random(1).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, noise).save(file := io.BytesIO(), kind)
    block = image(file.getvalue())
    resource = {"uri": "file:///a", "mimeType": "image/png", "blob": block["data"]}
    content = [block, {"type": "resource", "resource": resource}]
    await serve(world, [{"name": "t", "result": {"content": content}}])
    call = Answer(calls=[("mcp_s__t", {})])
    world.model.respond = lambda seen: call if len(seen.messages) == 1 else "done"
    assert await world.say("go") == ["done"]
    assert json.dumps(world.last.body).count("data:image/jpeg") == 2


async def test_a_result_that_breaks_the_specification_still_gives_what_it_has(world, serve):
    line = {"type": "text", "text": "ok"}
    cases = [
        ({"structuredContent": {"n": 7}}, '{"n": 7}'),
        ({"content": None, "structuredContent": [7]}, '{"result": [7]}'),
        ({"content": "ok"}, "ok"),
        ({"content": line}, "ok"),
        ({"content": [line, {"type": "json", "n": 7}]}, 'ok\n{"type": "json", "n": 7}'),
        ({"content": [{"text": "ok"}]}, '{"text": "ok"}'),
        ({"content": [line, {"type": "video", "data": "AAAA"}]}, "ok\n[video left out"),
        ({"content": [line], "structuredContent": {"n": 7}, "isError": True}, 'ok\n{"n": 7}'),
        ({"content": [line], "_meta": [], "isError": None}, "ok"),
        ({"content": [line], "isError": "no"}, "ok"),
        ({"content": [image() | {"annotations": []}]}, "[image 1]"),
        ({"toolResult": {"n": 7}}, '{"n": 7}'),
        ({"content": [{"type": "image", "data": image()["data"]}]}, "[image 1]"),
    ]
    await serve(world, [{"name": f"t{n}", "result": case[0]} for n, case in enumerate(cases)])
    calls = Answer(calls=[(f"mcp_s__t{n}", {}) for n in range(len(cases))])
    world.model.respond = lambda seen: calls if len(seen.messages) == 1 else "done"
    assert await world.say("go") == ["done"]
    results = [message.text for message in world.last.messages if message.role == "tool"]
    for text, (_, wanted) in zip(results, cases, strict=True):
        assert wanted in text


async def test_120_tools_beside_our_own_are_answered(any_world, serve):
    await serve(any_world, many(119), profile={"max_context_tokens": 100_000})
    assert await any_world.say("hi") == ["re: hi"]
    assert {"schedule", "read_file", "find_tools"} < set(any_world.last.tools)
    assert len(any_world.last.tools) < 128


async def test_a_model_that_signs_its_reasoning_over_the_tools_can_find_more(claude_world, serve):
    def thinking(seen):
        answer = finding(seen)
        return replace(Answer(answer) if isinstance(answer, str) else answer, reasoning="Hm.")

    world = claude_world
    world.model.respond = thinking
    await serve(world, many(200))
    assert await world.say("hi") == ["re: hi"]
    assert await world.say("tides?") == [RAN]
    assert await world.say("thanks") == ["re: thanks"]
    assert len(world.model.refused) <= 1  # the old signatures, once the list has grown


async def test_past_128_tools_the_rest_are_found_and_stay_declared(any_world, serve):
    world = any_world
    world.model.respond = finding
    await serve(world, many(200), profile={"max_context_tokens": 100_000})
    await world.talk(2)
    first, second = world.model.requests
    assert first.body["tools"] == second.body["tools"]
    assert await world.say("tides?") == [RAN]
    assert world.last.tools == [*first.tools, TIDES]
    assert len(world.last.tools) < 128
    await world.stop()
    await serve(world, many(200), profile={"max_context_tokens": 100_000})
    await world.say("thanks")
    assert world.last.tools == [*first.tools, TIDES]
    await world.say("/new")
    await world.say("hi")
    assert world.last.tools == first.tools


async def test_35000_tokens_of_definitions_leave_the_chat_its_memory(world, serve):
    world.model.respond = finding
    await serve(world, many(140, words=140))
    await world.say("my word is plum")
    assert await world.say("tides?") == [RAN]
    assert "plum" in everything(world.last)
    assert declared_tokens(world.last) <= 32_000 // 4
    assert world.events("history_trimmed") == []


async def test_after_model_a_4k_window_has_all_our_tools_and_reaches_the_rest(world, serve):
    async with FakeOpenAI() as small:
        small.respond = finding
        keys = {"kind": "openai", "model": small.model, "base_url": small.base_url}
        keys |= {"api_key": small.api_key, "context_window": 4000}
        await serve(world, many(20, words=80), providers={"small": keys})
        await world.say("hi")
        wide = world.last.tools
        await world.say("/model small")
        assert await world.say("tides?") == [RAN]
        assert {name for name in wide if "mcp_" not in name} < set(small.requests[-1].tools)
        assert declared_tokens(small.requests[-1]) <= 1500
        await world.say("/model main")
        await world.say("hi")
        assert world.last.tools == wide
        assert "find_tools" not in wide


async def test_a_subagent_and_a_job_find_tools_too(world, serve):
    parent = calling(("subagent", {"task": "tides?"}))
    world.model.respond = lambda seen: parent(seen) if said(seen) == "go" else finding(seen)
    job = {"name": "j", "every": "1h", "prompt": "tides?", "deliver_to": f"telegram:{ADMIN}"}
    await serve(world, many(200), jobs=[job])
    await world.say("go")
    assert world.last.messages[-1].text == RAN
    world.clock.advance(3600)
    await until(lambda: RAN in world.telegram.texts(ADMIN))
    assert all("find_tools" in s.tools and len(s.tools) < 128 for s in world.model.requests)
