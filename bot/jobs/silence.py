"""How a job says that it has nothing to tell."""

import re
from dataclasses import replace

from runtime.providers.base import Completion

SILENT = frozenset({"NO_REPLY", "[SILENT]"})
_TOKEN = f"(?:{'|'.join(map(re.escape, SILENT))})"
_TAG = re.compile(r"</?(?!NO_REPLY)[\w|:-]+>|```\w*$|\\(?:boxed|text\w*)|\\", re.MULTILINE)
_ALONE = re.compile(rf"[\W_]*(?:\w+\W*[:=][\W_]*?)?{_TOKEN}[\W_]*", re.IGNORECASE)  # or labelled
_AT_THE_END = re.compile(rf"(?<![^\W_]){_TOKEN}[\W_]*\Z")
_LONGEST = 200  # characters of a line that are looked at


def is_silent(text: str) -> bool:
    """Whether a `SILENT` token is the text's first line or its end, whatever markup wraps it."""
    lines = [line for line in _TAG.sub("", text).splitlines() if re.search(r"[^\W_]", line)]
    if not lines:
        return not text.strip("`\\\n ")
    alone = (len(line) < _LONGEST and _ALONE.fullmatch(line) for line in (lines[0], lines[-1]))
    return any(alone) or bool(_AT_THE_END.search(lines[-1][-_LONGEST:]))


def to_deliver(answer: Completion) -> Completion | None:
    """The answer without its silent remarks. None if the model ended with a `SILENT` token."""
    if is_silent(answer.text.strip() or "".join(answer.remarks[-1:])):
        return None
    return replace(answer, remarks=tuple(r for r in answer.remarks if not is_silent(r)))
