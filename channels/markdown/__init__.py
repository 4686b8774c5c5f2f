"""A model's Markdown as each platform's messages.

`parse` reads the Markdown into runs of styled text. `runs.cut` groups the runs, and a platform's
`write` makes one message of each group, so a code block or an emphasis that is cut in two is
reopened in the next message.
"""

import logging
import re

from channels.base import Piece
from channels.markdown import discord, telegram
from channels.markdown.runs import TextRun, Write, cut
from runtime.tokens import well_formed

log = logging.getLogger(__name__)

LONGEST_PARSED = 200_000  # characters; parsing is slow, and no model writes this much at once
_BLANK = "…"  # neither platform takes an empty message
# Whatever could be markup. A reply without any is not parsed, and does not load the parser.
_MARKUP = re.compile(
    r"[*`\\]|~~|\]\(|_(?<![^\W_]_)|^(?:    |\t| *(?:[-+>#|:]|[0-9]+[.)](?!\S)))", re.MULTILINE
)


def for_telegram(markdown: str, limit: int = 4096) -> list[Piece]:
    return render(markdown, limit, telegram.write)


def for_discord(markdown: str, limit: int = 2000) -> list[Piece]:
    return render(markdown, limit, discord.write)


def literal_for_discord(text: str, limit: int = 2000) -> list[str]:
    """Plain text, escaped wherever Discord would take it for markup."""
    return [piece.text for piece in cut([TextRun(well_formed(text))], limit, discord.write)]


def render(markdown: str, limit: int, write: Write, *, plain: bool = False) -> list[Piece]:
    """With `plain`, nothing in the text is taken for markup."""
    markdown = well_formed(markdown)
    if not plain and len(markdown) <= LONGEST_PARSED and _MARKUP.search(markdown):
        from channels.markdown.parse import parse

        try:
            if pieces := cut(parse(markdown, longest_url=limit // 4), limit, write):
                return pieces
        except Exception:  # the words matter more than their looks
            log.exception("A reply's Markdown could not be rendered, so it goes as plain text")
    return cut([TextRun(markdown)], limit, write) or [Piece(_BLANK)]
