"""What the readers of all exports share."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from runtime.context.view import quote
from runtime.exchange.histories.spool import Spool
from runtime.exchange.times import seconds


class Exported(BaseModel):
    """Exports gain fields with each version, and write null for what they lack."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, value: Any) -> Any:
        if isinstance(value, dict) and None in value.values():
            return {name: item for name, item in value.items() if item is not None}
        return value


@dataclass(frozen=True, slots=True)
class Reading:
    """Where a reader puts its lines, and what it knows beyond the file."""

    spool: Spool
    zone: tzinfo = UTC  # of the times that name none
    bots: frozenset[str] = frozenset()  # the ids of our own bots
    now: float = 0.0  # the time of a line that has none

    def seconds(self, moment: datetime) -> float:
        return seconds(moment, self.zone)


def tag(kind: str, *details: object) -> str:
    """Stands for what is not text, as in `[sticker: 👍]`."""
    known = ", ".join(str(detail) for detail in details if detail)
    return f"[{kind}: {known}]" if known else f"[{kind}]"


def joined(*parts: str) -> str:
    return "\n".join(part for part in parts if part.strip())


def forwarded(text: str, author: str = "") -> str:
    return joined(f"[Forwarded from {author}:]" if author else "[Forwarded:]", quote(text))
