"""What a provider with a prefix cache would charge for a series of requests."""

import json
from dataclasses import dataclass, field
from typing import Any

READ, WRITE = 0.1, 1.25
SMALLEST_CACHED = 1024  # tokens
BYTES_PER_TOKEN = 4
PER_MESSAGE = 4


def text_of(message: dict[str, Any]) -> str:
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def blocks(body: dict[str, Any]) -> list[tuple[str, str]]:
    """A Chat Completions request in the order of the prompt: the tools, then each message."""
    tools = [("tools", json.dumps(body["tools"], separators=(",", ":")))] if "tools" in body else []
    return tools + [
        (m["role"], text_of(m) + (json.dumps(m["tool_calls"]) if m.get("tool_calls") else ""))
        for m in body["messages"]
    ]


def tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN) + PER_MESSAGE


def units(size: int, read: int, written: int) -> float:
    return READ * read + WRITE * written + (size - read - written)


@dataclass
class Bill:
    """The longest run of whole blocks that began an earlier request is read; the rest is written.

    Nothing expires, and no program has to place markers.
    """

    total: float = 0
    largest: int = 0
    _known: set[int] = field(default_factory=set)

    def charge(self, request: list[tuple[str, str]]) -> int:
        """Returns the tokens read from the cache."""
        prefix = size = read = 0
        for block in request:
            prefix, size = hash((prefix, block)), size + tokens(block[1])
            if prefix in self._known:
                read = size
            elif size >= SMALLEST_CACHED:
                self._known.add(prefix)
        self.total += units(size, read, size - read if size >= SMALLEST_CACHED else 0)
        self.largest = max(self.largest, size)
        return read
