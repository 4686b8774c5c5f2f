"""What a passage means, as a vector, and finding the nearest ones.

A vector is kept twice: as one bit per dimension, which is quick to compare with every passage of
a chat, and as one byte per dimension, which puts the nearest of those in order. Plain integers do
both, so the daemon loads no numerical library.
"""

import heapq
import math
import operator
import statistics
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

K = TypeVar("K")

SAMPLE = 64  # passages that tell how similar an unrelated one is


@dataclass(frozen=True, slots=True)
class Vector:
    signs: bytes
    values: bytes  # signed, and scaled so that the largest is 127

    @classmethod
    def of(cls, numbers: Sequence[float]) -> "Vector":
        scale = 127 / (max(map(abs, numbers)) or 1)
        bits = int("".join("1" if number > 0 else "0" for number in numbers), 2)
        values = array("b", (round(number * scale) for number in numbers))
        return cls(bits.to_bytes(math.ceil(len(numbers) / 8)), values.tobytes())


class EmbeddingError(Exception):
    """The embedding model did not answer. The text, for the log, gives the cause."""


class Embedder(Protocol):
    """Turns text into vectors. `runtime.providers.embeddings` has the one implementation."""

    async def ready(self) -> str:
        """Wait until the model answers, and return its name. Other names' vectors do not mix."""

    @property
    def name(self) -> str:
        """As `ready` returns it; empty until then."""

    async def passages(self, texts: Sequence[str]) -> list[Vector | None]:
        """For background work. A refused text gives None. Raises `EmbeddingError`."""

    async def query(self, text: str) -> Vector | None:
        """For someone who waits: None, at once or after a short time, if the model is not fit."""


def nearest(query: Vector, signs: Iterable[tuple[K, bytes]], count: int) -> list[K]:
    """The keys whose signs agree most with the query's: a rough choice for `closeness` to order."""
    wanted = int.from_bytes(query.signs)

    def agreement(item: tuple[K, bytes]) -> float:
        bits = int.from_bytes(item[1])
        return (wanted & bits).bit_count() / math.sqrt(bits.bit_count() or 1)

    return [key for key, _ in heapq.nlargest(count, signs, agreement)]


def sample(keys: Sequence[K]) -> Sequence[K]:
    return keys[:: math.ceil(len(keys) / SAMPLE) or 1]


def closeness(query: Vector, values: Mapping[K, bytes], usual: Iterable[K]) -> dict[K, float]:
    """By how many standard deviations each passage is nearer the query than the `usual` ones.

    Unlike a cosine, this has the same scale for every model.
    """
    wanted = array("b", query.values).tolist()
    cosines = {key: _along(wanted, array("b", data).tolist()) for key, data in values.items()}
    if len(typical := [cosines[key] for key in usual if key in cosines]) < 2:
        return {}
    mean = statistics.fmean(typical)
    spread = math.sqrt(statistics.fmean((cosine - mean) ** 2 for cosine in typical))
    return {key: (cosine - mean) / (spread or 1.0) for key, cosine in cosines.items()}


def _along(wanted: Sequence[int], other: Sequence[int]) -> float:
    """The cosine, times the length of `wanted`."""
    return float(sum(map(operator.mul, wanted, other)) / (math.hypot(*other) or 1))
