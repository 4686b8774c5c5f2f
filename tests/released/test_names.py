"""Every public name of every release still imports from its old path and takes its old calls."""

import re
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

from tests.released.surface import parameters

RELEASES = sorted(Path(__file__).parent.glob("*.txt"))


def positional(found):
    return [p.rstrip("=") for p in found if p[0] not in "+*_"]


def breaks(old, new):
    def names(found, optional):
        return {
            p.strip("+=") for p in found if p[0] not in "*_" and optional in (None, p[-1] == "=")
        }

    if positional(new)[: len(positional(old))] != positional(old):
        yield "its positional parameters differ"
    if gone := names(old, None) - names(new, None):
        yield f"it no longer takes {gone}"
    if needed := names(new, False) - names(old, False):
        yield f"it now needs {needed}"


def faults(line):
    module, path, called = re.fullmatch(r"([\w.]+):?([\w.]*)(\(.*\))?", line).groups()
    try:
        thing = reduce(getattr, filter(None, path.split(".")), import_module(module))
    except (ImportError, AttributeError) as error:
        return [str(error)]
    return [*breaks(called[1:-1].split(), parameters(thing))] if called else []


@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.stem)
def test_a_releases_names_all_hold(release):
    lines = release.read_text().splitlines()
    assert len(lines) > 1000
    assert [f"{line}: {fault}" for line in lines for fault in faults(line)] == []


def test_an_old_path_yields_the_moved_module_itself():
    assert import_module("runtime.loop") is import_module("runtime.agents.loop")


def test_a_subclass_may_override_a_method_by_its_old_name():
    class Mine(import_module("runtime.one_shot").OneShot):
        def relieve(self, overflows):
            return "mine"

    assert Mine.shrink_after_overflow(None, 1) == "mine"
