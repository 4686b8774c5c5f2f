"""What a provider charges."""

import re
from typing import Self

from runtime.providers.base import Usage
from runtime.system.section import Amount, Section

# A cache read and a cache write, as multiples of the input price, by the model's name. The first
# match counts. Where a family's models differ, the dearer price is used, so spend caps hold.
_FAMILIES = {
    r"gpt-[5-9]": (0.1, 1.25),  # models that charge nothing for a cache write report no writes
    r"gemini-(?!1|2\.0)|deepseek-(?:v[4-9]|flash)|stral": (0.1, 1.0),
    r"gpt-4\.1|\bo3(?!-mini)|\bo4|gemini|deepseek|grok|kimi|glm|minimax": (0.25, 1.0),
}
_OTHER_FAMILY = (0.5, 1.0)


def _claude_factors(ttl: float) -> tuple[float, float]:
    return 0.1, 2 if ttl > 300 else 1.25


class Prices(Section):
    """A provider's `prices` setting, per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None

    def for_model(self, model: str, claude_ttl: float | None) -> Self:
        """With the unset cache prices filled in, as the model's family usually has them."""
        named = (pair for name, pair in _FAMILIES.items() if re.search(name, model.lower()))
        read, write = _claude_factors(claude_ttl) if claude_ttl else next(named, _OTHER_FAMILY)
        usual = {"cache_read": self.input * read, "cache_write": self.input * write}
        return self.model_copy(update=usual | self.model_dump(exclude_none=True))

    def cost(self, usage: Usage, claude_ttl: float | None) -> float:
        """Unset cache prices follow Claude's usual factors for Claude, and `input` otherwise."""
        read, write = _claude_factors(claude_ttl) if claude_ttl else (1, 1)
        read_price = self.input * read if self.cache_read is None else self.cache_read
        write_price = self.input * write if self.cache_write is None else self.cache_write
        plain = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
        return (
            plain * self.input
            + usage.cache_read_tokens * read_price
            + usage.cache_write_tokens * write_price
            + usage.output_tokens * self.output
        ) / 1_000_000
