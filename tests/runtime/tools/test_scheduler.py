import asyncio
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime.messages import ToolCall
from runtime.tools import default_tools
from runtime.tools.base import Arguments, Tool, ToolContext, ToolError
from runtime.tools.box import Toolbox
from runtime.tools.scheduler import CircularCalls, Tags, schedule
from runtime.tools.workspace import Workspace


class Numbered(Arguments):
    n: int


def test_the_example():
    made = schedule(
        {
            "read a": Tags(read_only=True, side_effect_scope="a"),
            "read b": Tags(read_only=True, side_effect_scope="b"),
            "exec": Tags(destructive=True),
            "write a": Tags(side_effect_scope="a"),
        }
    )
    assert made.parallel_groups == (("read a", "read b"), ("exec",), ("write a",))
    assert made.execution_order == ("read a", "read b", "exec", "write a")
    assert made.items["write a"] == {"read a", "exec"}


def test_untagged_calls_and_other_scopes_run_together_but_a_folder_takes_in_its_files():
    scopes = {"1": "", "2": "", "3": "f/a", "4": "f/ab", "5": "f"}
    made = schedule({call: Tags(side_effect_scope=scope) for call, scope in scopes.items()})
    assert made.parallel_groups == (("1", "2", "3", "4"), ("5",))


def test_a_cycle_is_named():
    with pytest.raises(CircularCalls, match=r"a → b → a|b → a → b"):
        schedule({"a": Tags(dependencies=frozenset("b")), "b": Tags(dependencies=frozenset("a"))})


@st.composite
def batches(draw):
    """A call may depend on a later one too, so some batches hold a cycle."""
    ids = [str(n) for n in range(draw(st.integers(1, 8)))]
    rarely = st.sampled_from([False] * 5 + [True])
    calls = {}
    for place, call in enumerate(ids):
        others = ids if draw(rarely) else ids[:place]
        calls[call] = Tags(
            read_only=draw(st.booleans()),
            destructive=draw(rarely),
            concurrent_safe=not draw(rarely),
            side_effect_scope=draw(st.sampled_from(["", "a", "a/b", "ab"])),
            dependencies=draw(st.frozensets(st.sampled_from([*others, "absent"]), max_size=2)),
        )
    return calls


def must_precede(calls):
    """The rules, restated without the scheduler's help, and closed under transitivity."""
    pairs = {(a, b) for b, tags in calls.items() for a in tags.dependencies if a in calls}
    for (first, a), (second, b) in itertools.combinations(calls.items(), 2):
        scopes = {a.side_effect_scope, b.side_effect_scope}
        shared = "" not in scopes and (len(scopes) == 1 or scopes == {"a", "a/b"})
        alone = any(tags.destructive or not tags.concurrent_safe for tags in (a, b))
        if alone or (shared and not (a.read_only and b.read_only)):
            pairs.add((first, second))
    for via in calls:
        pairs |= {(a, b) for a in calls for b in calls if {(a, via), (via, b)} <= pairs}
    return pairs


@settings(max_examples=300)
@given(batches(), st.integers(1, 8), st.lists(st.integers(1, 6), min_size=8, max_size=8))
def test_every_dependency_is_respected_and_a_destructive_call_runs_alone(calls, at_once, lengths):
    running, ended, at_start = set(), [], {}

    async def work(arguments, context):
        call = str(arguments.n)
        at_start[call] = set(running), set(ended)
        running.add(call)
        for _ in range(lengths[arguments.n]):
            await asyncio.sleep(0)
        running.remove(call)
        ended.append(call)
        if lengths[arguments.n] == 3:
            raise ToolError(call)
        return call

    box = Toolbox([Tool("work", "", Numbered, work, lambda arguments: calls[str(arguments.n)])])
    batch = [("work", {"n": int(call)}) for call in calls]
    recorded, order = asyncio.run(run_all(box, batch, None, at_once)), must_precede(calls)
    if any(a == b for a, b in order):
        assert not at_start
        assert ["wait for each other" in text for text in recorded] == [True] * len(calls)
        return
    assert recorded == sorted(ended) == list(calls)
    assert all(first in at_start[second][1] for first, second in order)
    for call, (beside, _) in at_start.items():
        assert len(beside) < at_once
        assert not beside or not any(calls[each].destructive for each in {call, *beside})


async def run_all(box, calls, folder, at_once=8):
    recorded = []

    async def record(call, result):
        recorded.append(result.text)

    batch = [ToolCall(str(n), name, json.dumps(args)) for n, (name, args) in enumerate(calls)]
    await box.run_all(batch, ToolContext(Workspace(folder)), at_once, record)
    return recorded


async def test_a_group_runs_together_within_the_limit_and_is_recorded_in_the_models_order(tmp_path):
    running, most, last_started = 0, 0, asyncio.Event()

    async def work(arguments, context):
        nonlocal running, most
        running += 1
        most = max(most, running)
        if arguments.n == 5:
            last_started.set()
        await (last_started.wait() if arguments.n == 0 else asyncio.sleep(0))
        running -= 1
        return str(arguments.n)

    box = Toolbox([Tool("work", "", Numbered, work)])
    assert await run_all(box, [("work", {"n": n}) for n in range(6)], tmp_path, 3) == list("012345")
    assert most == 3


async def test_calls_on_one_file_keep_their_order_however_it_is_spelt(tmp_path):
    calls = [("write_file", {"path": "f", "content": "0"})]
    for n, path in enumerate(["./f", "d/../f", str(tmp_path / "f"), "f"] * 2):
        calls.append(("edit_file", {"path": path, "old_text": str(n), "new_text": str(n + 1)}))
    results = await run_all(default_tools(), [*calls, ("read_file", {"path": "f"})], tmp_path)
    assert results[-1] == "8"
