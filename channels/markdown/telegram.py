"""Runs as Telegram's text and entities, which need no escaping."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

from channels.base import Piece, Span
from channels.markdown.runs import Style, TextRun
from channels.outbox.splitting import units

MOST_SPANS = 100  # Telegram ignores the rest, and a link's address would go with them
MOST_URL_CHARS = 8000  # Telegram refuses overlong entities, at an undocumented size

_Entity = tuple[str, str, str]  # type, url, language


def write(runs: Sequence[TextRun], limit: int) -> Piece | None:
    spans: list[Span] = []
    opened: list[tuple[_Entity, int]] = []
    at = 0
    for run in (*runs, TextRun("")):  # the empty run closes whatever is still open
        wanted = _entities(run.style)
        kept = 0  # how many of the open entities go on through this run
        while kept < len(opened) and kept < len(wanted) and opened[kept][0] == wanted[kept]:
            kept += 1
        for (kind, url, language), since in opened[kept:]:
            spans.append(Span(kind, since, at - since, url, language))
        opened[kept:] = zip(wanted[kept:], repeat(at))
        at += units(run.text)
        if at > limit or len(spans) > MOST_SPANS:
            return None
    if sum(len(span.url) for span in spans) > MOST_URL_CHARS:
        return None
    spans.sort(key=lambda span: (span.offset, -span.length))
    return Piece("".join(run.text for run in runs), tuple(spans))


@lru_cache(256)
def _entities(style: Style) -> Sequence[_Entity]:
    """Outermost first. Code may be inside nothing but a quote."""
    if style.fence is not None:
        return [("pre", "", style.fence)]
    kinds = ["blockquote"] if style.quoted else []
    if style.code:
        kinds.append("code")
    else:
        kinds += dict.fromkeys(("bold", *style.emphasis) if style.heading else style.emphasis)
    entities = [(kind, "", "") for kind in kinds]
    if style.url:
        entities.append(("text_link", style.url, ""))
    return entities
