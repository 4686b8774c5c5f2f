"""The log: standard error, with no secret in it."""

import logging
from collections.abc import AsyncIterator, Iterable
from dataclasses import asdict
from typing import Literal

from runtime.events import Occurrence
from runtime.section import Section

log = logging.getLogger("events")


class LogSettings(Section):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class RedactingFormatter(logging.Formatter):
    """It works on the finished text, so tracebacks and libraries' lines are covered too."""

    def __init__(self, pattern: str, secrets: Iterable[str]) -> None:
        super().__init__(pattern)
        # A very short key is a placeholder for a local server; masking it would garble the log.
        self._secrets = sorted((s for s in secrets if len(s) >= 6), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def set_up_logging(secrets: Iterable[str], *, console: bool) -> None:
    """Beside a console chat the lines are bare, and events are left out."""
    pattern = "%(message)s" if console else "%(asctime)s %(levelname)s %(name)s: %(message)s"
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(pattern, secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("bot", "channels", "runtime", *([] if console else [log.name])):
        logging.getLogger(name).setLevel(logging.INFO)


async def log_events(occurrences: AsyncIterator[Occurrence]) -> None:
    async for item in occurrences:
        if log.isEnabledFor(logging.INFO):
            fields = asdict(item.event) | ({"trace": item.trace_id} if item.trace_id else {})
            details = " ".join(f"{name}={value}" for name, value in fields.items())
            log.info("%s: %s %s", item.session_id, item.event.type, details)
