"""The order in which one batch of tool calls may run."""

from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter


@dataclass(frozen=True, slots=True)
class Tags:
    """What a tool call touches, from which `schedule` decides which calls may run together."""

    read_only: bool = False
    destructive: bool = False
    concurrent_safe: bool = True
    side_effect_scope: str = ""  # such as "files/a"; it includes the scopes below it
    dependencies: frozenset[str] = frozenset()  # ids of calls that must come first

    @property
    def runs_alone(self) -> bool:
        return self.destructive or not self.concurrent_safe

    def conflicts_with(self, other: "Tags") -> bool:
        if self.runs_alone or other.runs_alone:
            return True
        if self.read_only and other.read_only:
            return False
        outer, inner = sorted((self.side_effect_scope, other.side_effect_scope))
        return bool(outer) and f"{inner}/".startswith(f"{outer}/")


@dataclass(frozen=True, slots=True)
class Schedule:
    """The calls of one batch in groups. The groups run in order, and a group's calls at once."""

    items: Mapping[str, frozenset[str]]  # each call's id, with those it waits for
    parallel_groups: tuple[tuple[str, ...], ...]

    @property
    def execution_order(self) -> tuple[str, ...]:
        return tuple(call for group in self.parallel_groups for call in group)


class CircularCalls(Exception):
    """The calls' dependencies form a cycle. The text is for the model."""


def schedule(calls: Mapping[str, Tags]) -> Schedule:
    """`calls` are in the model's order. A call waits for the earlier ones it conflicts with."""
    items: dict[str, frozenset[str]] = {}
    for call, tags in calls.items():
        conflicts = (earlier for earlier in items if tags.conflicts_with(calls[earlier]))
        items[call] = frozenset([*conflicts, *(tags.dependencies & calls.keys())])
    sorter = TopologicalSorter(items)
    try:
        sorter.prepare()
    except CycleError as error:
        raise CircularCalls(
            f"These calls wait for each other: {' → '.join(error.args[1])}"
        ) from None
    groups = []
    while ready := set(sorter.get_ready()):
        groups.append(tuple(call for call in calls if call in ready))
        sorter.done(*ready)
    return Schedule(items, tuple(groups))
