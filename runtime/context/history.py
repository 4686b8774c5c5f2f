"""`MessageHistory`: a view in memory, as the agent loop and the providers use it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from runtime.messages import Entry, Kind, ToolCall


@dataclass(frozen=True, slots=True)
class CacheStats:
    """How much of a `MessageHistory` the last call sent, and whether that call hit the cache."""

    total_messages: int
    cached_messages: int
    last_call_hit: bool


class MessageHistory:
    """A system prompt, a preface (summary and breadcrumb), and the kept messages.

    The history remembers how many messages the last call sent. A provider may have cached that
    prefix, so cache markers go at its end.
    """

    def __init__(self, system_prompt: str) -> None:
        self._bare = self._system = Entry(Kind.SYSTEM, system_prompt)
        self._preface: list[Entry] = []
        self._entries: list[Entry] = []
        self._sent = 0
        self._hit = False

    def add(self, entry: Entry) -> Entry:
        self._entries.append(entry)
        return entry

    def add_user(self, text: str, **fields: Any) -> Entry:
        return self.add(Entry(Kind.USER, text, **fields))

    def add_assistant(self, text: str, tool_calls: Iterable[ToolCall] = (), **fields: Any) -> Entry:
        return self.add(Entry(Kind.ASSISTANT, text, tool_calls=tuple(tool_calls), **fields))

    def add_tool_result(self, call: ToolCall, text: str, **fields: Any) -> Entry:
        return self.add(
            Entry(Kind.TOOL_RESULT, text, call_id=call.id, tool_name=call.name, **fields)
        )

    def to_model_messages(self) -> list[Entry]:
        """Everything a request holds, the system prompt first."""
        return [self._system, *self._preface, *self._entries]

    def to_runtime_entries(self) -> list[Entry]:
        """The kept messages alone: those that count toward a cap."""
        return list(self._entries)

    def replace_messages(self, entries: Sequence[Entry], preface: Sequence[Entry] = ()) -> None:
        """Swap the content. What stays the same at the front stays cacheable."""
        cached = self.cacheable_messages()
        self._preface, self._entries = list(preface), list(entries)
        self._system = self._bare
        if preface and preface[0].kind is Kind.NOTES:
            notes = self._preface.pop(0).content
            self._system = Entry(Kind.SYSTEM, f"{self._bare.text}\n\n{notes}".lstrip())
        self._sent = 0
        for old, new in zip(cached, self.to_model_messages(), strict=False):
            if old is not new and old != new:
                break
            self._sent += 1

    def message_count(self) -> int:
        return len(self._entries)

    def cache_stats(self) -> CacheStats:
        return CacheStats(1 + len(self._preface) + len(self._entries), self._sent, self._hit)

    def set_cache_hit(self) -> None:
        """Note that a call sent all that is here now, and read from the provider's cache."""
        self._sent, self._hit = self.cache_stats().total_messages, True

    def set_cache_miss(self) -> None:
        """Note that a call sent all that is here now, and found nothing cached."""
        self._sent, self._hit = self.cache_stats().total_messages, False

    def cacheable_messages(self) -> list[Entry]:
        """The front of `to_model_messages` that the last call sent and that has not changed."""
        return self.to_model_messages()[: self._sent]

    def incremental_messages(self) -> list[Entry]:
        """The messages that were added or changed since the last call."""
        return self.to_model_messages()[self._sent :]

    def reset(self) -> None:
        """Keep only the system prompt."""
        self._system = self._bare
        self._preface, self._entries, self._sent, self._hit = [], [], 0, False
