"""Reading the files that admins write, however their editor saved them."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any

MAX_BYTES = 1_000_000


class ConfigError(Exception):
    """One line per fault, each naming its key or place. It never quotes a secret."""

    def __init__(self, *faults: str) -> None:
        super().__init__("\n".join(faults))


def read_text(path: Path) -> str:
    """Raises ValueError with the reason, which does not repeat the path."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES} bytes")
    encoding = "utf-8-sig"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return re.sub(r"\r\n?", "\n", data.decode(encoding))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"is not UTF-8 at line {line}; save it as UTF-8") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
    except ValueError as error:
        raise ConfigError(f"{path} {error}.") from None
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.{_cause(text, error)}") from None


def _cause(text: str, error: ValueError) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if re.search("[“”„‘’]", line):
        return ' The line has curly quotes; use straight ones (").'
    if re.search(r'"[^"]*\\', line):
        return " A backslash in double quotes is an escape; put a Windows path in single quotes."
    if re.search(r"[^\S \t]|[\u200b\ufeff]", line):
        return " The line has a non-breaking or invisible space; retype it."
    if "Invalid value" in str(error):
        return " Text needs quotes around it, and true and false are lower case."
    return ""
