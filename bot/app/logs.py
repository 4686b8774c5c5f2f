"""The log: text or JSON on standard error, with secrets masked and no way to forge a line."""

import json
import logging
import re
import sys
import threading
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from bot.config.logs import LogSettings
from runtime.events import Occurrence
from runtime.system.masking import masker
from runtime.system.trace import current_trace, tracing

log = logging.getLogger("events")

_OUR_LOGGERS = ("bot", "channels", "runtime")
# What can start a line, move a terminal's cursor or reorder what it shows. Line feeds aside.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


class _Formatter(logging.Formatter):
    """Masks each text before it is escaped for output, which would spell a secret differently."""

    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self._mask = masker(secrets)

    def _parts(self, record: logging.LogRecord) -> tuple[dict[str, str], dict[str, Any]]:
        """The fields that every line has, and an event's own fields."""
        try:
            message = record.getMessage()
        except (TypeError, ValueError, KeyError):  # the arguments do not fit the pattern
            message = f"{record.msg} {record.args}"
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
        }
        if trace := current_trace.get():
            line |= {"session_id": trace.session_id, "trace_id": trace.trace_id}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return self._masked(line), self._masked(getattr(record, "fields", {}))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(str(key)): self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        if value is None or isinstance(value, int | float):
            return value
        return self._mask(str(value))


class JsonFormatter(_Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line, fields = self._parts(record)
        return json.dumps(line | {name: fields[name] for name in fields if name not in line})


class TextFormatter(_Formatter):
    """Only a record's first line starts at the margin, so no quoted text can pass for a record."""

    def __init__(self, secrets: Iterable[str], *, bare: bool = False) -> None:
        super().__init__(secrets)
        self._bare = bare

    def format(self, record: logging.LogRecord) -> str:
        line, fields = self._parts(record)
        words = [] if self._bare else [line["time"], record.levelname, f"{line['logger']}:"]
        if "session_id" in line:
            ids = filter(None, (line["session_id"], line["trace_id"]))
            words.append(f"[{' '.join(map(_word, ids))}]")
        words.append(line["message"].rstrip("\n"))
        words += [f"{name}={_word(value)}" for name, value in fields.items() if name != "event"]
        text = "\n".join(filter(None, [" ".join(words), line.get("exception")]))
        text = re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text)
        return text.replace("\n", "\n  | ")


def _word(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(r"[\w:@./-]+", value):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def set_up_logging(settings: LogSettings, secrets: Iterable[str], *, console: bool) -> None:
    """Beside a console chat, text lines are bare and events are left out, except for debugging."""
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    as_json = settings.format == "json"
    bare = console and not as_json and level > logging.DEBUG
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(secrets) if as_json else TextFormatter(secrets, bare=bare))
    # Below WARNING the libraries log whole requests, with what people wrote.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    for name in (*_OUR_LOGGERS, *([] if bare else [log.name])):
        logging.getLogger(name).setLevel(level)
    _capture_python_reports()


def _capture_python_reports() -> None:
    """Log warnings and uncaught exceptions, which Python would print to standard error unmasked."""

    def report(what: str, error: BaseException | None) -> None:
        logging.getLogger("python").error("%s", what, exc_info=error)

    logging.raiseExceptions = False  # logging's report of a failed write quotes the arguments
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _traceback: report("Uncaught exception", error)
    sys.unraisablehook = lambda hook: report(hook.err_msg or "Exception ignored", hook.exc_value)
    threading.excepthook = lambda hook: report("Exception in a thread", hook.exc_value)


def log_event(item: Occurrence) -> None:
    if log.isEnabledFor(logging.INFO):
        fields = {"event": item.event.type} | asdict(item.event)
        with tracing(item.session_id, item.trace_id):
            log.info("%s", item.event.type, extra={"fields": fields})
