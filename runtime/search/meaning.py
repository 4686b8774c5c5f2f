"""Finding a chat's passages by what they mean."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from runtime.search.index import PassageId, VectorIndex
from runtime.search.scope import SearchScope
from runtime.search.vectors import Embedder, Vector, closeness, nearest, sample

NEAREST = 60
# The nearest of n unrelated passages is about sqrt(2 ln n) deviations nearer than the usual one.
BEYOND_CHANCE = 0.5


@dataclass(frozen=True, slots=True)
class Nearness:
    """By how many standard deviations some passages are nearer a query than a usual passage is."""

    of: Mapping[PassageId, float]
    among: int  # passages

    def best(self, count: int) -> list[PassageId]:
        return sorted(self.of, key=self.of.__getitem__, reverse=True)[:count]

    @property
    def is_striking(self) -> bool:
        """Whether any passage is too near for that to be chance."""
        return max(self.of.values()) >= math.sqrt(2 * math.log(self.among)) + BEYOND_CHANCE


@dataclass(frozen=True, slots=True)
class Meaning:
    """A query's vector, and the index to compare it with."""

    index: VectorIndex
    model: str
    vector: Vector

    async def nearness(self, scope: SearchScope, ids: Collection[int] = ()) -> Nearness | None:
        """Of the nearest passages, and of those of these entries. None without enough vectors."""
        stored = await self.index.signs(scope.session_id, self.model, scope.after, scope.through)
        signs = [item for item in stored if scope.covers(item[0][0])] if scope.rewound else stored
        usual = sample([key for key, _ in signs])
        wanted = {*nearest(self.vector, signs, NEAREST), *(k for k, _ in signs if k[0] in ids)}
        values = await self.index.values(scope.session_id, wanted.union(usual))
        found = closeness(self.vector, values, usual)
        near = {key: found[key] for key in sorted(wanted) if key in found}
        return Nearness(near, len(signs)) if near else None


@dataclass(frozen=True, slots=True)
class Embeddings:
    """The model and the index that searching by meaning needs."""

    model: Embedder
    index: VectorIndex

    async def meaning_of(self, text: str) -> Meaning | None:
        """None if the model does not answer at once."""
        vector = await self.model.query(text)
        return Meaning(self.index, self.model.name, vector) if vector else None
