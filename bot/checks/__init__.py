"""What `doctor` and `init` try out. A check yields findings, and may raise `CheckFailed`."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from bot.app.logs import TextFormatter

PATIENCE = 20.0  # seconds for one check
MODEL_PATIENCE = 120.0  # a server may first have to load the model


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    text: str
    remedy: str | None = None


class CheckFailed(Exception):
    def __init__(self, text: str, remedy: str) -> None:
        super().__init__(f"{text} {remedy}")
        self.finding = Finding(Status.FAILED, text, remedy)


def ok(text: str) -> Finding:
    return Finding(Status.OK, text)


def warning(text: str, remedy: str) -> Finding:
    return Finding(Status.WARNING, text, remedy)


def failure(text: str, remedy: str) -> Finding:
    return Finding(Status.FAILED, text, remedy)


def showable(text: str, secrets: Iterable[str]) -> str:
    """Findings quote servers, so they get the log's treatment: no secret, no control character."""
    record = logging.makeLogRecord({"msg": " ".join(text.split()), "levelname": "INFO"})
    return TextFormatter(secrets, bare=True).format(record)
