"""What the daemon and the model's process say to each other, one JSON value a line."""

import json
from dataclasses import asdict, dataclass, field
from typing import get_args

SLOTS = 2  # one for a turn, one for a background summary

_MARK = "longthread-report:"  # reports share a pipe with llama.cpp's log


@dataclass(frozen=True, slots=True)
class LoadRequest:
    model: str | None  # none: the default, or its fallback
    filename: str | None
    folder: str
    window: int | None  # none: as the model's memory allows
    threads: int | None


@dataclass(frozen=True, slots=True)
class LogLine:
    level: int  # of `logging`
    text: str


@dataclass(frozen=True, slots=True)
class Ready:
    model: str
    path: str
    address: str
    key: str = field(repr=False)
    window: int = 0  # as asked of llama.cpp
    slots: int = SLOTS


@dataclass(frozen=True, slots=True)
class LoadFailed:
    reason: str


Report = LogLine | Ready | LoadFailed


def encode_order(order: LoadRequest) -> bytes:
    return json.dumps(asdict(order)).encode() + b"\n"


def decode_order(line: bytes) -> LoadRequest:
    return LoadRequest(**json.loads(line))


def encode_report(report: Report) -> bytes:
    return f"\n{_MARK}{json.dumps([type(report).__name__, asdict(report)])}\n".encode()


def decode_report(line: str) -> Report | None:
    """The report on this line, or `None` for a line of the log."""
    if not line.startswith(_MARK):
        return None
    kind, fields = json.loads(line.removeprefix(_MARK))
    report: Report = {shape.__name__: shape for shape in get_args(Report)}[kind](**fields)
    return report
