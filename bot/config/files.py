"""Reading the files that admins write, however their editor saved them."""

import re
import tomllib
from pathlib import Path
from typing import Any

from runtime.system.masking import mask_lookalikes
from runtime.system.text import decode, line_of

MAX_BYTES = 1_000_000
MAX_DEPTH = 16
MAX_FAULTS = 20
TOO_DEEP = f"is nested too deeply: the limit is {MAX_DEPTH} levels"
CURLY = "“”„‟‘’‚«»"
FORWARD_SLASHES = "write it with forward slashes, as Linux or macOS sees it (in WSL, /mnt/c/...)"

# The closing quotes are optional, so that an unclosed string costs one pass and not one per quote.
_STRING_OR_COMMENT = "|".join(
    (
        r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+(?:"{3,5})?',
        r"'''(?:[^']|'(?!''))*+(?:'{3,5})?",
        r'"(?:[^"\\\n]|\\.)*+"?',
        r"'[^'\n]*+'?",
        r"#.*",
    )
)


class ConfigError(Exception):
    """One line per fault, each naming its key or place. It never quotes a secret."""

    def __init__(self, *faults: str) -> None:
        more = ["There are more; mend these first."] if len(faults) > MAX_FAULTS else []
        super().__init__("\n".join([*faults[:MAX_FAULTS], *more]))


def read_text(path: Path) -> str:
    """Raises ValueError with the reason, which does not repeat the path."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"is larger than {MAX_BYTES} bytes")
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        raise ValueError(f"is not UTF-8 at line {line_of(error)}; save it as UTF-8") from None
    # Joining files leaves a byte-order mark at the start of a line, and DOS tools a final Ctrl-Z.
    return re.sub("(?m)^\ufeff+", "", re.sub(r"\r\n?", "\n", text)).removesuffix("\x1a")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
    except ValueError as error:
        raise ConfigError(f"{path} {error}.") from None
    if line := _first_too_deep(text):
        raise ConfigError(f"{path}, line {line}, {TOO_DEEP}.")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        what, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else _line_left_open(text)
        cause = _cause(text.split("\n")[line - 1], what)
        raise ConfigError(
            f"{path}, line {line}, is not valid TOML: {mask_lookalikes(what)}.{cause}"
        ) from None


def _syntax(text: str) -> str:
    """The text without its strings and comments, each line still in its place."""
    return re.sub(_STRING_OR_COMMENT, lambda found: "\n" * found[0].count("\n"), text)


def _first_too_deep(text: str) -> int | None:
    """The first line that nests too deeply. Checked first, as parsing a dotted key is quadratic."""
    depth = 0
    for number, line in enumerate(_syntax(text).split("\n"), 1):
        if any(key.count(".") >= MAX_DEPTH for key in re.split("[=,]", line)):
            return number
        for bracket in re.findall(r"[][{}]", line):
            depth += 1 if bracket in "[{" else -1
            if depth > MAX_DEPTH:
                return number
    return None


def _line_left_open(text: str) -> int:
    """Where the unclosed string starts, for an error that is reported at the end of the file."""
    for found in re.finditer(_STRING_OR_COMMENT, text):
        quote = found[0][:3] if found[0][:3] in ('"' * 3, "'" * 3) else found[0][0]
        if quote != "#" and not found[0][len(quote) :].endswith(quote):
            return text.count("\n", 0, found.start()) + 1
    return text.rstrip().count("\n") + 1


def _cause(line: str, complaint: str) -> str:
    """A hint at the likely cause of the parser's complaint about this line, or ""."""
    syntax = _syntax(line)
    unclosed = re.search(
        "Illegal character|invalid character|Unterminated|Expected [\"']", complaint
    )
    if re.search(f"[{CURLY}]", line if unclosed else syntax):
        return ' The line has curly quotes; use straight ones (").'
    if "\\" in syntax or (re.search(r'"[^"]*\\', line) and "value" not in complaint.split()[:2]):
        return (
            f" A backslash is an escape. If this is a Windows path, {FORWARD_SLASHES}; "
            "other text with backslashes goes in single quotes."
        )
    if re.search(r"[^\S \t]|[\u200b-\u200f\u2060\ufeff]", syntax):
        return " The line has a non-breaking or invisible space; retype it."
    if re.search(r"(?<!\w)@\w", syntax) and "cron" not in syntax:
        return " An @name cannot stand in for a numeric id; /whoami shows the id."
    if re.match(r"\s*\[.*:", syntax):
        return ' A name with a colon needs quotes, as in [chats."telegram:1001"].'
    if re.match(r"\s*(;|//)", syntax):
        return " A comment starts with #."
    if line.lstrip().startswith(("```", "~~~")):
        return " The line is a Markdown code fence; remove it."
    if re.search("overwrite|twice", complaint):
        return " This key or table is already set further up; keep one."
    if re.search("Invalid value|Expected newline|Unclosed array", complaint):
        return (
            " Text needs quotes around it, a list needs brackets and commas, "
            "and true and false are lower case."
        )
    return ""
