"""Runs as Discord's Markdown, escaped only where its client would interpret something."""

import re
from collections.abc import Sequence

from channels.base import Piece
from channels.markdown.runs import Style, TextRun
from channels.outbox.splitting import units

_ZERO_WIDTH = "\u200b"  # keeps apart what Discord's client would read as one delimiter
_DELIMITERS = {"strikethrough": "~~", "bold": "**", "italic": "*"}
_URL = r"""https?://[^\s<]+[^\s<.,:;"')\]]"""  # in a URL, a backslash is shown
_HAS_URL = re.compile(_URL)
# A URL, which is left as it is, or what may need escaping within a line.
_INLINE = re.compile(rf"{_URL}|\\(?![0-9A-Za-z\s])|~~+|\|\|+|[*_`~\[\]]")
# What would start a list, a quote or a heading. The backslash goes between the two groups.
_BLOCK = re.compile(r"^(\s*(?:[0-9]+(?=\.))?)((?<=[0-9])\.|[-*>]|>>>|-#|#{1,3})(?=\s|$)")


def write(runs: Sequence[TextRun], limit: int) -> Piece | None:
    active = _active(runs)
    out: list[str] = []
    line_start = item_start = True
    separator = ""  # what must come between the last stretch and a delimiter right after it
    for run in runs:
        style = run.style
        if style.fence is not None:
            out.append(f"```{style.fence}\n{re.sub('(?<=``)(?=`)', _ZERO_WIDTH, run.text)}\n```")
            line_start = item_start = False
            continue
        for number, line in enumerate(run.text.split("\n")):
            if number:
                out.append("> \n" if line_start and style.quoted else "\n")
                line_start, item_start, separator = True, True, ""
            if not line:
                continue
            if line_start and style.quoted:
                out.append("> ")
            if style.marker:
                out.append(line.replace("•", "-"))
            else:
                if item_start and style.heading:
                    out.append("#" * min(style.heading, 3) + " ")
                written, next_separator = _styled(line, style, active, item_start)
                if written[0] in "*~`_[\\":
                    out.append(separator)
                out.append(written)
                item_start, separator = False, next_separator
            line_start = False
    text = "".join(out)
    return Piece(text) if units(text) <= limit else None


def _active(runs: Sequence[TextRun]) -> str:
    """The characters that could pair up in this message, with each other or with our markup."""
    text = "\n".join(run.text + run.style.url for run in runs)
    styles = {run.style for run in runs}
    emphasis = {kind for style in styles for kind in style.emphasis}
    could_pair = {
        "*": emphasis or (text.count("*") > 1 and re.search(r"\*\S", text)),
        "_": text.count("_") > 1 and re.search("_(?![0-9A-Za-z])", text),
        "`": text.count("`") > 1 or any(s.code or s.fence is not None for s in styles),
        "~": "strikethrough" in emphasis,
        "[": "](" in text or any(style.url for style in styles),
    }
    return "".join(chars for chars, could in could_pair.items() if could)


def _styled(line: str, style: Style, active: str, first: bool) -> tuple[str, str]:
    """The line with its own delimiters, since Discord's client nests them unreliably.

    Also returns the separator that is needed if a delimiter comes next.
    """
    core = line.strip()
    if not core:
        return line, ""
    before, _, after = line.partition(core)
    if style.code:
        core = f"`` {re.sub('(?<=`)(?=`)', _ZERO_WIDTH, core)} ``" if "`" in core else f"`{core}`"
        return before + core + after, "" if after else _ZERO_WIDTH
    opening = "".join(mark for kind, mark in _DELIMITERS.items() if kind in style.emphasis)
    if any(re.search(r"[*~\\]", url) for url in (style.url, *_HAS_URL.findall(core))):
        opening = ""  # nothing in an address can be escaped, so it would close the emphasis
    if style.url:
        active += "]"  # a bare "]" would end the link's label
    core = _INLINE.sub(lambda found: _escaped(found[0], active), core)
    if first or opening:
        core = _BLOCK.sub(r"\1\\\2", core)
    if style.url:
        core = f"[{core}](<{style.url.replace('(', '%28').replace(')', '%29')}>)"
    elif opening and core.endswith("~"):
        core += _ZERO_WIDTH
    written = before + opening + core + opening[::-1] + after
    if after:
        return written, ""
    if opening:
        return written, _ZERO_WIDTH
    ends_in_address = not style.url and _HAS_URL.search(core.split()[-1])
    return written, " " if ends_in_address else ""  # an address would swallow a delimiter


def _escaped(found: str, active: str) -> str:
    harmless = len(found) == 1 and found != "\\" and found not in active
    if harmless or found.startswith("http"):
        return found
    return "".join(f"\\{char}" for char in found)
