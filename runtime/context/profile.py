"""A runtime profile: the settings of the history rules, and the limits that follow from them."""

from typing import Literal

from pydantic import Field

from runtime.system.section import Count, Duration, NameFilter, Positive, Ratio, Section, Share

DEFAULT_CAP = 50
DEFAULT_TOOL_ITERATIONS = 10


class HistoryPruning(Section):
    """A profile's `history_pruning`: a lower token budget, and the collapsing of old results."""

    enabled: bool = False
    max_tokens: Count = 8192
    collapse_tool_results: bool = True
    keep_recent: Count = 4


class SoftTrim(Section):
    """A tool result over `max_chars` is shortened to its head and its tail."""

    max_chars: Count = 4000
    head_chars: Count = 1500
    tail_chars: Count = 1500


class HardClear(Section):
    """Whether old tool results may be replaced whole by a placeholder."""

    enabled: bool = True
    placeholder: str = Field(default="[Old tool result content cleared]", pattern=r"\S")


class ContextPruning(Section):
    """A profile's `context_pruning`: how `prune` shortens old results while the cache is cold."""

    mode: Literal["off", "cache-ttl"] | None = None  # unset: by provider
    ttl: Duration | None = None  # unset: the provider's cache_ttl
    keep_last_assistants: Count = 3
    soft_trim_ratio: Ratio = 0.3
    hard_clear_ratio: Ratio = 0.5
    min_prunable_tool_chars: Count = 50000
    soft_trim: SoftTrim = SoftTrim()
    hard_clear: HardClear = HardClear()
    tools: NameFilter = NameFilter()


class CompactionSettings(Section):
    strategy: Literal["model", "rules", "off"] = "model"
    threshold_messages: Positive | None = None
    threshold_tokens: Positive | None = None
    recent_keep: Count = 10
    summary_max_chars: Positive | None = None
    max_attempts: Positive = 3
    timeout: Duration | None = None
    provider: str | None = None


class RecallSettings(Section):
    auto: bool = True
    max_tokens: Count = 800


class Profile(Section):
    """The settings of one runtime profile, which the history rules read through `Limits`."""

    max_history_messages: Count | None = None
    max_tool_iterations: Count = 0
    max_context_tokens: Count = 32000
    max_tool_result_chars: Count = 50000
    trim_headroom: Share = 0.25
    max_tool_concurrency: Positive = 8
    compact_context: bool = True
    context_pruning: ContextPruning = ContextPruning()
    recall: RecallSettings = RecallSettings()
    history_pruning: HistoryPruning = HistoryPruning()
    compaction: CompactionSettings = CompactionSettings()

    @property
    def tool_iterations(self) -> int:
        return self.max_tool_iterations or DEFAULT_TOOL_ITERATIONS

    @property
    def structured_cap(self) -> int:
        """By default there is room for a turn that uses every iteration."""
        if self.max_history_messages is None:
            return max(DEFAULT_CAP, 2 * self.tool_iterations + 2)
        return self.max_history_messages

    @property
    def raw_cap(self) -> int:
        return DEFAULT_CAP if self.max_history_messages is None else self.max_history_messages

    def budget(self, room: int) -> int:
        """The most tokens a request may hold, given the window's `room` for input."""
        pruning = self.history_pruning.max_tokens if self.history_pruning.enabled else 0
        return min(limit for limit in (self.max_context_tokens, pruning, room) if limit > 0)
