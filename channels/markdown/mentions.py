"""A message that opens with a mention of one person, and notifies nobody else."""

import re
from collections.abc import Sequence
from dataclasses import replace

from channels.base import MENTION, Piece, Span
from channels.markdown import discord, render, telegram
from channels.markdown.runs import TextRun
from channels.outbox.splitting import first_piece, units
from runtime.address import PersonId
from runtime.messages import Mention

_LONGEST_NAME = 64
_NO_NAME = "🔔"
# An address, which stays as it is, or an "@" that may begin a username.
_AT_SIGN = re.compile(r"(https?://(?:[a-z0-9-]+\.)+[a-z]{2,}/[!#-;=?-~]*)|(?<!\w)@(?!\W)")
_WORD_JOINER = "\u2060"


def for_telegram(mention: Mention, text: str, markdown: bool, limit: int = 4096) -> list[Piece]:
    name = _without_usernames(first_piece(" ".join(mention.name.split()), _LONGEST_NAME))
    label = name or _NO_NAME
    pieces = render(text, limit - units(label) - 1, _write_without_usernames, plain=not markdown)
    return _opened(pieces, label, mention)


def for_discord(mention: Mention, text: str, markdown: bool, limit: int = 2000) -> list[Piece]:
    """Other mentions in the text notify nobody, since a send lists who may be notified."""
    label = f"<@{PersonId.parse(mention.person).user}>"
    pieces = render(text, limit - units(label) - 1, discord.write, plain=not markdown)
    return _opened(pieces, label, mention)


def _opened(pieces: Sequence[Piece], label: str, mention: Mention) -> list[Piece]:
    first, *rest = pieces
    user, length = PersonId.parse(mention.person).user, units(label)
    # An anonymous admin writes under the group's negative id, and cannot be mentioned.
    spans = [Span(MENTION, 0, length, user=user)] if user.isdecimal() else []
    spans += (replace(span, offset=span.offset + length + 1) for span in first.spans)
    return [Piece(f"{label}\n{first.text}", tuple(spans)), *rest]


def _write_without_usernames(runs: Sequence[TextRun], limit: int) -> Piece | None:
    def harmless(run: TextRun) -> TextRun:
        is_code = run.style.code or run.style.fence is not None
        return run if is_code else run._replace(text=_without_usernames(run.text))

    piece = telegram.write([*map(harmless, runs)], limit)
    return piece if piece and len(piece.spans) < telegram.MOST_SPANS else None  # one is ours


def _without_usernames(text: str) -> str:
    """Telegram notifies every @username that it finds outside code, and has no switch for that."""
    return _AT_SIGN.sub(lambda found: found[1] or f"@{_WORD_JOINER}", text)
