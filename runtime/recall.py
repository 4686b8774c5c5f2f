from dataclasses import dataclass
from datetime import tzinfo

from runtime.context.view import Span
from runtime.messages import Entry
from runtime.store.index import Index


@dataclass(frozen=True, slots=True)
class Scope:
    session_id: str
    after: int
    through: int
    rewound: tuple[Span, ...] = ()
    skip: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Recalled:
    text: str = ""
    ids: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Hit:
    entry: Entry
    excerpt: str


async def recall(
    index: Index, scope: Scope, message: str, speaker: str, max_tokens: int, zone: tzinfo
) -> Recalled:
    return Recalled()


async def search(
    index: Index, scope: Scope, query: str, limit: int, *, phrase: bool = False
) -> list[Hit]:
    return []
