"""The types of the `headers` and `extra_body` settings, which add to every request."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, SecretStr

_FRAMING = ("content-length", "content-type", "host", "transfer-encoding")
_CONVERSATION = ("input", "instructions", "messages", "model", "stream", "system")


def _parsed(value: object) -> object:
    """A file or a variable holds text, which may be a table in JSON or TOML."""
    for parse in (json.loads, tomllib.loads):
        with suppress(ValueError):
            return parse(value) if isinstance(value, str) else value
    return value


def _header_table(value: object) -> object:
    if isinstance(value := _parsed(value), str):
        lines = [line for line in map(str.strip, value.splitlines()) if line and line[0] != "#"]
        pairs = [re.fullmatch(r"""(.+?)\s*[=:]\s*(["']?)(.*)\2""", line) for line in lines]
        if not all(pairs):
            raise ValueError('must be a table, or text with one "Name: value" on each line')
        return {pair[1]: pair[3] for pair in pairs if pair}
    if isinstance(value, dict):
        return {name: json.dumps(v) if isinstance(v, int) else v for name, v in value.items()}
    return value


def _headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    values = {name: secret.get_secret_value().strip() for name, secret in headers.items()}
    for name, value in values.items():
        if not re.fullmatch(r"[\w!#$%&*+.^`|~-]+", name, re.ASCII):
            raise ValueError("has a name with a space or another character that HTTP forbids")
        if name.lower() in _FRAMING:
            raise ValueError(f"cannot set {name}, which each request needs for itself")
        if not re.fullmatch(r"[ -~]+", value):
            raise ValueError(f"{name} is empty, or holds a line break or a non-ASCII character")
    return {name: SecretStr(value) for name, value in values.items()}


def _body(fields: dict[str, Any]) -> dict[str, Any]:
    if taken := [name for name in (*_CONVERSATION, "tools") if name in fields]:
        raise ValueError(f"cannot set {taken[0]}, which each request needs for itself")
    try:
        json.dumps(fields, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("holds a date, a time, inf or nan; put it in quotes") from None
    return fields


Headers = Annotated[dict[str, SecretStr], BeforeValidator(_header_table), AfterValidator(_headers)]
ExtraBody = Annotated[dict[str, Any], BeforeValidator(_parsed), AfterValidator(_body)]
