import asyncio
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.messages import ToolCall
from runtime.tools import default_tools
from runtime.tools.base import Arguments, Tool, ToolContext
from runtime.tools.box import Toolbox
from runtime.tools.scheduler import CircularCalls, Tags, schedule
from runtime.tools.workspace import Workspace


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


@given(st.data(), st.integers(0, 10))
def test_every_dependency_is_respected_and_a_destructive_call_runs_alone(data, count):
    calls = {}
    for number in range(count):
        earlier = st.frozensets(st.sampled_from(list(calls))) if calls else st.just(frozenset())
        flags = [st.booleans(), st.sampled_from([0, 0, 0, 1]), st.sampled_from([1, 1, 1, 0])]
        calls[str(number)] = data.draw(
            st.builds(Tags, *flags, st.sampled_from(["", "a", "b"]), earlier)
        )
    groups = schedule(calls).parallel_groups
    step = {call: place for place, group in enumerate(groups) for call in group}
    assert sorted(itertools.chain(*groups)) == sorted(calls)
    for (first, a), (second, b) in itertools.combinations(calls.items(), 2):
        alone = any(tags.destructive or not tags.concurrent_safe for tags in (a, b))
        shared = a.side_effect_scope == b.side_effect_scope != ""
        if alone or first in b.dependencies or (shared and not (a.read_only and b.read_only)):
            assert step[first] < step[second]


async def run_all(box, calls, folder, at_once=8):
    recorded = []

    async def record(call, result):
        recorded.append(result.text)

    batch = [ToolCall(str(n), name, json.dumps(args)) for n, (name, args) in enumerate(calls)]
    await box.run_all(batch, ToolContext(Workspace(folder)), at_once, record)
    return recorded


async def test_a_group_runs_together_within_the_limit_and_is_recorded_in_the_models_order(tmp_path):
    class Numbered(Arguments):
        n: int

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
