"""What a provider charges."""

from runtime.providers.base import Usage
from runtime.section import Amount, Section


class Prices(Section):
    """Per million tokens."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None

    def cost(self, usage: Usage, claude_ttl: float | None) -> float:
        """Unset cache prices follow Claude's usual factors for Claude, and `input` otherwise."""
        read, write = (0.1, 2 if claude_ttl > 300 else 1.25) if claude_ttl else (1, 1)
        read_price = self.input * read if self.cache_read is None else self.cache_read
        write_price = self.input * write if self.cache_write is None else self.cache_write
        plain = max(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens)
        return (
            plain * self.input
            + usage.cache_read_tokens * read_price
            + usage.cache_write_tokens * write_price
            + usage.output_tokens * self.output
        ) / 1_000_000
