"""Turning the bytes of a Unicode file into text."""

import json


def decode(data: bytes) -> str:
    """UTF-8, or UTF-16 or UTF-32 that starts with a byte order mark or a Latin-1 character.

    Anything else raises `UnicodeDecodeError`: a setting or a transcript must not rest on a guess.
    """
    return data.decode(json.detect_encoding(data))


def line_of(error: UnicodeDecodeError) -> int:
    """The line that `decode` stopped at, counted from 1."""
    return error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
