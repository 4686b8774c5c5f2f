"""Spans as the library's objects. The channel itself sends them as JSON."""

from collections.abc import Sequence

from telegram import MessageEntity

from channels.base import Span
from channels.telegram.calls import entity_fields


def entities(spans: Sequence[Span]) -> list[MessageEntity]:
    return [MessageEntity.de_json(entity_fields(span)) for span in spans]
