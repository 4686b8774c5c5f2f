"""Detecting tool calls that make no progress."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from runtime.messages import ToolCall
from runtime.tools.base import ToolResult

WARN_AT = 2  # unproductive rounds in a row
MOST_TRIES = 3  # rounds with the same tools; a model that switches tools gets one more
UNATTENDED_TRIES = 2  # more than that, unless a call is repeated
FAILED_AGAIN = (
    "\n[That failed again. Do not repeat the call: correct it, or answer without it and say what "
    "did not work.]"
)
MADE_BEFORE = "\n[You have made this very call before. Do not repeat it: use what you have.]"


def _identity(call: ToolCall) -> tuple[str, str]:
    with suppress(ValueError, RecursionError):
        return call.name, json.dumps(json.loads(call.arguments), sort_keys=True)
    return call.name, call.arguments


@dataclass(slots=True)
class LoopGuard:
    """Watches one turn's tool rounds for `run_turn`, and ends the turn when they stall.

    A round is unproductive if each of its calls failed or was made before.
    """

    small: bool  # a small model never polls on purpose, so a new result does not excuse a repeat
    may_poll: bool  # a repeat that succeeds draws a warning, but does not end the turn
    unattended: bool = False  # nobody waits for the answer, so new attempts may go on for longer
    _results: dict[tuple[str, str], str] = field(default_factory=dict)
    # `_results` and this round's
    _newest: dict[tuple[str, str], str] = field(default_factory=dict)
    # The tools of each unproductive round in a row.
    _stalled: list[frozenset[str]] = field(default_factory=list)
    _round: list[tuple[str, bool]] = field(default_factory=list)  # tool, and whether unproductive
    _repeats: bool = False

    def warning(self, call: ToolCall, result: ToolResult) -> str:
        """Record a result, and return the warning to append to it, if any."""
        identity = _identity(call)
        before, self._newest[identity] = self._results.get(identity), result.text
        repeat = before is not None and (self.small or before == result.text)
        counts = repeat and (self.small or not self.may_poll)
        self._repeats |= counts
        self._round.append((call.name, result.is_error or counts))
        if result.is_error:
            return FAILED_AGAIN if repeat or len(self._stalled) + 1 >= WARN_AT else ""
        return MADE_BEFORE if repeat else ""

    def ends_turn(self) -> bool:
        """Close a round. True if the model must answer now."""
        tools = frozenset(name for name, _ in self._round)
        if not all(unproductive for _, unproductive in self._round):
            self._stalled.clear()
        else:
            # The call that is now repeated was the first try.
            self._stalled += [tools] * (2 if self._repeats and not self._stalled else 1)
        extra = UNATTENDED_TRIES if self.unattended and not (self.small or self._repeats) else 0
        self._round, self._repeats, self._results = [], False, dict(self._newest)
        one_tool = len(set(self._stalled[-MOST_TRIES:])) == 1
        return len(self._stalled) >= MOST_TRIES + (not one_tool) + extra
