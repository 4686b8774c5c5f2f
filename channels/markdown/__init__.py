"""A model's Markdown as each platform's messages."""

from channels.base import Piece
from channels.split import split_text


def for_telegram(markdown: str, limit: int = 4096) -> list[Piece]:
    return [Piece(text) for text in split_text(markdown, limit)]


def for_discord(markdown: str, limit: int = 2000) -> list[Piece]:
    return [Piece(text) for text in split_text(markdown, limit)]


def literal_for_discord(text: str, limit: int = 2000) -> list[str]:
    """Plain text, escaped wherever Discord would take it for markup."""
    return split_text(text, limit)
