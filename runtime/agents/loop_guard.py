"""Noticing that a model's tool calls get it nowhere."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from runtime.messages import ToolCall
from runtime.tools.base import ToolResult

WARN_AT = 2  # tries
MOST_TRIES = 3  # with one tool; a model that turns to another gets one more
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
    """Follows one turn. A round is in vain if each of its calls failed or was made before."""

    small: bool  # such a model never polls on purpose, so a new result does not excuse a repeat
    may_poll: bool  # a repeat that succeeds draws a warning, but does not end the turn
    _results: dict[tuple[str, str], str] = field(default_factory=dict)
    _newest: dict[tuple[str, str], str] = field(default_factory=dict)  # with this round's
    _tries: list[frozenset[str]] = field(default_factory=list)  # the tools of the rounds in vain
    _round: list[tuple[str, bool]] = field(default_factory=list)  # tool, and whether in vain
    _repeats: bool = False

    def warning(self, call: ToolCall, result: ToolResult) -> str:
        """Take note of a result, and return what to add to it."""
        identity = _identity(call)
        before, self._newest[identity] = self._results.get(identity), result.text
        repeat = before is not None and (self.small or before == result.text)
        counts = repeat and (self.small or not self.may_poll)
        self._repeats |= counts
        self._round.append((call.name, result.is_error or counts))
        if result.is_error:
            return FAILED_AGAIN if repeat or len(self._tries) + 1 >= WARN_AT else ""
        return MADE_BEFORE if repeat else ""

    def ends_turn(self) -> bool:
        """Close a round. True if the model must answer now."""
        tools = frozenset(name for name, _ in self._round)
        if not all(in_vain for _, in_vain in self._round):
            self._tries.clear()
        else:
            # The call that is now repeated was the first try.
            self._tries += [tools] * (2 if self._repeats and not self._tries else 1)
        self._round, self._repeats, self._results = [], False, dict(self._newest)
        one_tool = len(set(self._tries[-MOST_TRIES:])) == 1
        return len(self._tries) >= MOST_TRIES + (not one_tool)
