"""A rich message's blocks as text. The library has no types for them, so they are raw JSON.

Telegram keeps adding types, so the words of an unknown type of block are extracted too.
"""

from collections.abc import Iterator
from typing import Any

from runtime.tokens import well_formed

MEDIA = ("photo", "document", "audio", "voice_note", "video", "animation")  # as type and as field
_MARKS = {
    "code": "`{}`",
    "strikethrough": "~~{}~~",
    "subscript": "_({})",
    "superscript": "^({})",
    "mathematical_expression": "${}$",
}
# The fields that hold inline text, where a list is one line. Elsewhere a list holds blocks.
_INLINE = ("title", "summary", "text", "alternative_text", "expression", "caption", "credit")
_NOT_WORDS = frozenset({"type", "align", "valign", "style", "language", "callback_data", *MEDIA})


def rich_text(rich: object) -> str:
    return well_formed(_block(rich)).strip()


def nodes(value: object, skipped: tuple[str, ...] = ()) -> Iterator[Any]:
    """Every object and string in `value`, in order, except inside the `skipped` types."""
    if isinstance(value, list):
        for item in value:
            yield from nodes(item, skipped)
    elif not isinstance(value, dict):
        yield value
    elif value.get("type") not in skipped:
        yield value
        yield from nodes(list(value.values()), skipped)


def _block(block: Any) -> str:
    match block:
        case list():
            return "\n\n".join(filter(None, map(_block, block)))
        case {"type": "anchor"}:
            return ""
        case {"type": "divider"}:
            return "---"
        case {"type": "heading", "size": int(size)}:
            return f"{'#' * min(max(size, 1), 6)} {_contents(block)}"
        case {"type": "pre"}:
            return f"```{_inline(block.get('language'))}\n{_contents(block)}\n```"
        case {"type": "mathematical_expression"}:
            return f"$${_contents(block)}$$"
        case {"type": str(kind)} if "quot" in kind:
            return "\n".join(f"> {line}".rstrip() for line in _contents(block).split("\n"))
        case {"type": "list", "items": list(items)}:
            return "\n".join(map(_item, items))
        case {"type": "table", "cells": list(rows)}:
            return "\n".join(filter(None, [_inline(block.get("caption")), *map(_row, rows)]))
        case {"location": {"latitude": int(y) | float(y), "longitude": int(x) | float(x)}}:
            return f"[location: {y:.5f}, {x:.5f}]\n{_contents(block)}".rstrip()
        case dict():
            return _contents(block)
    return _inline(block)


def _contents(block: Any, gap: str = "\n") -> str:
    """The words of all the block's fields, with a title first and a credit last."""
    before, after = _INLINE[:-2], _INLINE[-2:]
    others = (name for name in block if name not in _INLINE and _holds_words(name))
    parts = [
        *(_inline(block.get(name)) for name in before),
        *(_block(block[name]) for name in others),
        *(_inline(block.get(name)) for name in after),
    ]
    return gap.join(filter(None, parts))


def _holds_words(field: str) -> bool:
    return field not in _NOT_WORDS and field != "id" and not field.endswith("_id")


def _item(item: object) -> str:
    if not isinstance(item, dict):
        return f"- {_inline(item)}"
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    body = _contents(item | {"label": None}).replace("\n", "\n  ")
    return f"{_inline(item.get('label')) or '-'} {box}{body}"


def _row(row: object) -> str:
    cells = row if isinstance(row, list) else [row]
    return f"| {' | '.join(' '.join(_inline(cell).split()) for cell in cells)} |"


def _inline(text: object) -> str:
    if isinstance(text, list):
        return "".join(map(_inline, text))
    if not isinstance(text, dict):
        return text if isinstance(text, str) else ""
    kind = str(text.get("type"))
    if kind == "anchor":
        return ""
    # Beside its label, a mention or a hashtag holds only what the label says already.
    own = {name: text[name] for name in (*_INLINE, "blocks") if name in text}
    label = _contents(own or text, " ")
    for target in ("url", "email_address", "phone_number"):
        if isinstance(address := text.get(target), str) and address not in label:
            label = f"{label} ({address})"
    return _MARKS.get(kind, "{}").format(label)
