"""Who wrote a chat's pins and its checkpoints' names, which no transcript entry tells."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from runtime.store.base import Store, retry_until_stored
from runtime.system.clock import Clock
from runtime.tokens import well_formed


def marks_of(session_id: str) -> str:
    """The prefix of a session's marks. Each holds the ids of one text's authors."""
    return f"authors:{session_id} "


@dataclass(frozen=True, slots=True)
class Authors:
    """Commands note the authors of a text, and /forget me looks them up. Only a hash is stored."""

    _store: Store
    _clock: Clock
    _session_id: str

    async def note(self, text: str, people: Sequence[str]) -> None:
        """Nothing is noted if one of the people is unknown, which an empty id stands for."""
        if all(people):
            mark = {self._mark(text): " ".join(people)}
            await retry_until_stored(partial(self._store.set_marks, mark), self._clock)

    async def of(self, texts: Iterable[str]) -> dict[str, frozenset[str]]:
        read = partial(self._store.marks, marks_of(self._session_id))
        marks = await retry_until_stored(read, self._clock)
        return {text: frozenset(marks.get(self._mark(text), "").split()) for text in texts}

    def _mark(self, text: str) -> str:
        return marks_of(self._session_id) + hashlib.sha256(well_formed(text).encode()).hexdigest()
