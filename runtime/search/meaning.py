"""Finding a chat's passages by what they mean."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from runtime.search.index import PassageId, VectorIndex
from runtime.search.scope import SearchScope
from runtime.search.vectors import Embedder, Vector, closeness, nearest, sample

NEAREST = 60
_ITSELF = (0, 0)  # stands for the query among the passages; no entry has this id


@dataclass(frozen=True, slots=True)
class Nearness:
    """By how many standard deviations some passages are nearer a query than a usual passage is."""

    of: Mapping[PassageId, float]
    of_itself: float  # the same measure for a passage that is the query

    def best(self, count: int, least_share: float = -math.inf) -> list[PassageId]:
        """With `least_share`, only those that are so much of the way to being the query itself.

        The nearest of many passages stands out by several deviations even if none is related.
        This share tells related from unrelated, on about the same scale for every model.
        """
        near = (key for key in self.of if self.of[key] >= least_share * self.of_itself)
        return sorted(near, key=self.of.__getitem__, reverse=True)[:count]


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
        found = closeness(self.vector, values | {_ITSELF: self.vector.values}, usual)
        near = {key: found[key] for key in sorted(wanted) if key in found}
        return Nearness(near, found[_ITSELF]) if near and found[_ITSELF] > 0 else None


@dataclass(frozen=True, slots=True)
class Embeddings:
    """The model and the index that searching by meaning needs."""

    model: Embedder
    index: VectorIndex

    async def meaning_of(self, text: str) -> Meaning | None:
        """None if the model does not answer at once."""
        vector = await self.model.query(text)
        return Meaning(self.index, self.model.name, vector) if vector else None
