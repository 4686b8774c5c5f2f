"""The part of a server's error body that is meant for a person."""

import html
import json
import re
from collections.abc import Iterator

from runtime.tokens import well_formed

# OpenRouter puts the body that it got from a vendor under `metadata.raw`.
_FIELDS = ("error", "errors", "message", "msg", "detail", "metadata", "raw")
_TITLE = re.compile(r"<title>([^<]+)</title>", re.IGNORECASE)


def message_in(body: str) -> str:
    """A JSON body's messages, or the title of a proxy's page. Failing those, the whole body."""
    try:
        found = ": ".join(dict.fromkeys(_messages(body)))
    except RecursionError:
        return body
    return well_formed(found) or body


def _messages(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for name in _FIELDS:
            yield from _messages(value.get(name))
    elif isinstance(value, list):
        for item in value:
            yield from _messages(item)
    elif isinstance(value, str) and value.strip():
        try:
            yield from _messages(json.loads(value))
        except ValueError:
            yield html.unescape(title[1]) if (title := _TITLE.search(value)) else value
