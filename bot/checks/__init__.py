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
    """One line of `doctor`'s report, with what to do about it if it is not OK."""

    status: Status
    text: str
    remedy: str | None = None


class CheckFailed(Exception):
    """Ends a check with a failed finding."""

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
    """Mask secrets and escape control characters, as the log does: findings quote servers."""
    record = logging.makeLogRecord({"msg": " ".join(text.split()), "levelname": "INFO"})
    return TextFormatter(secrets, bare=True).format(record)
