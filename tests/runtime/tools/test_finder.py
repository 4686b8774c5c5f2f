"""Holding tools back, and finding them."""

import random

import pytest

from runtime.messages import Entry, Kind, ToolCall
from runtime.tools import default_tools
from runtime.tools.base import Tool
from runtime.tools.mcp import Unchecked
from runtime.tools.settings import ToolAccess
from tests.runtime.tools.using import call


def tool(name, description="", parameters=1):
    async def run(arguments, context):
        return f"ran {name}"

    word = {"type": "string", "description": "Some words about it."}
    schema = {"type": "object", "properties": {f"p{n}": word for n in range(parameters)}}
    return Tool(name, description, Unchecked, run, schema=schema)


def crowded(*more, **access):
    filler = [tool(f"mcp_big__get_{n}", f"Get record number {n}.") for n in range(500)]
    return default_tools().for_agent([*filler, *more], ToolAccess(**access))


async def found(box, query):
    result = await call(box, "find_tools", query=query)
    return Entry(Kind.TOOL_RESULT, result.text, tool_name="find_tools")


def names(specs):
    return [spec.name for spec in specs]


@pytest.mark.parametrize("seed", range(30))
async def test_whatever_is_found_the_list_keeps_its_front_its_share_and_the_limit(seed):
    draw = random.Random(seed)
    sizes = [draw.choice([0, 0, 0, 2, 30]) for _ in range(draw.choice([0, 5, 117, 300]))]
    tools = [tool(f"mcp_s{n % 3}__t{n}", parameters=size) for n, size in enumerate(sizes)]
    share = draw.choice([50, 300, 1400, 8000, 100_000])
    box = default_tools().for_agent(tools, ToolAccess()).within(share)
    assert box.specs_for([Entry(Kind.USER, "Found: mcp_s1__t1")]) is box.specs
    assert ("find_tools" in names(box.specs)) == (bool(box.held_back) and share > 50)
    history = []
    for name in draw.sample(box.held_back, min(25, len(box.held_back))):
        history.append(await found(box, name))
        specs = box.specs_for(history)
        assert specs[: len(box.specs)] == box.specs
        assert len(set(names(specs))) == len(specs) < 128
        assert sum(spec.tokens for spec in specs) <= box.most_tokens <= share
        assert name in names(specs) or share < 1400


@pytest.mark.parametrize("query", ["Close an issue", "closing issues", "closeIssue", "ticket"])
async def test_a_tool_is_found_by_its_name_or_description(query):
    wanted = tool("mcp_big__closeIssue", "Marks a ticket as done.")
    box = crowded(wanted, tool("mcp_big__openIssue")).within(8000)
    result = await found(box, query)
    assert result.text.startswith("Found: mcp_big__closeIssue")
    assert "Marks a ticket as done.\nParameters: {" in result.text
    assert wanted.spec() in box.specs_for([result])


async def test_a_broad_query_a_miss_and_an_unknown_tool_get_short_answers():
    box = crowded().within(8000)
    broad, miss = await found(box, "get record"), await found(box, "zebra")
    unknown = await call(box, "get_417")
    assert "495 more match" in broad.text
    assert "No tool matches" in miss.text
    assert "mcp_big__get_417" in unknown.text
    assert "find_tools" in unknown.text
    assert max(len(result.text) for result in (broad, miss, unknown)) < 1500


async def test_a_held_back_tool_runs_by_name_and_is_declared_from_then_on():
    box, name = crowded(), "mcp_big__get_499"
    assert name in box.held_back
    assert (await call(box, name)).text == f"ran {name}"
    used = Entry(Kind.ASSISTANT, "", tool_calls=(ToolCall("1", name, "{}"),))
    assert names(box.specs_for([used]))[-1] == name


def test_a_large_server_crowds_out_neither_our_tools_nor_a_small_servers():
    declared = names(crowded(tool("mcp_small__one")).within(3000).specs)
    assert {*names(default_tools().specs), "mcp_small__one"} < set(declared)


async def test_access_rules_hold_for_held_back_tools():
    box = crowded(allow=["mcp_*"], deny=["*_498"], admin_only=["*_499"]).within(2000)
    assert "find_tools" in names(box.specs)
    assert "get_498" not in (await found(box, "mcp_big__get_498")).text
    assert "no tool named" in (await call(box, "mcp_big__get_498")).text
    assert "for admins" in (await call(box, "mcp_big__get_499")).text
    closed = crowded(deny=["find_tools"])
    assert "find_tools" not in names(closed.specs)
    assert (await call(closed, "find_tools", query="get")).is_error
