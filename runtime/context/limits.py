"""A profile's limits as they stand for one session at one moment."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from runtime.context.profile import Profile
from runtime.messages import Entry


def total(entries: Iterable[Entry]) -> int:
    return sum(entry.tokens for entry in entries)


@dataclass(frozen=True, slots=True)
class Limits:
    """A session's profile and token budget, as the history rules take them.

    Sizes come in two units: an entry's `tokens` is an estimate, and a budget is in real tokens.
    """

    profile: Profile
    budget: int
    window: int
    floor: int  # the estimate for the system prompt and the tool definitions
    scale: float = 1.0  # real tokens per estimated token

    @property
    def overheard_room(self) -> int:
        """For the group talk that one turn quotes, in estimated tokens."""
        return self.unscaled(self.budget // 4)

    def scaled(self, estimate: int) -> int:
        return math.ceil(estimate * self.scale)

    def unscaled(self, tokens: int) -> int:
        return math.floor(tokens / self.scale)

    def size(self, entries: Iterable[Entry]) -> int:
        """The real size of a request that holds these entries."""
        return self.scaled(self.floor + total(entries))

    def room(self, tokens: int) -> int:
        """The estimate that entries may add up to in a request of this real size."""
        return self.unscaled(tokens) - self.floor

    @property
    def round_room(self) -> int:
        """What one round of tool results may take: half the budget."""
        return self.unscaled(self.budget // 2)
