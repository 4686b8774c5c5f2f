"""The shapes of an OpenAI-style message, as loosely as logs really spell them."""

import json
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_id(value: object) -> object:
    return str(value) if type(value) is int else value


def _as_json(value: object) -> object:
    return value if isinstance(value, str) else json.dumps(value or {}, ensure_ascii=False)


def _as_url(value: object) -> object:
    return value.get("url") if isinstance(value, dict) else value


def _as_role(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _as_parts(value: object) -> object:
    if value is None:
        return []
    if not isinstance(value, str | list):
        raise ValueError("should be text, a list of parts, or null")
    parts = [value] if isinstance(value, str) else value
    return [{"text": part} if isinstance(part, str) else part for part in parts]


Id = Annotated[str | None, BeforeValidator(_as_id)]


class _Logged(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="allow")


class LoggedFunction(_Logged):
    name: str
    arguments: Annotated[str, BeforeValidator(_as_json)] = "{}"


class LoggedCall(_Logged):
    id: Id = None
    function: LoggedFunction


class LoggedPart(_Logged):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None
    image_url: Annotated[str | None, BeforeValidator(_as_url)] = None


class LoggedMessage(_Logged):
    role: Annotated[
        Literal["system", "developer", "user", "assistant", "tool", "function"],
        BeforeValidator(_as_role),
    ]
    content: Annotated[list[LoggedPart], BeforeValidator(_as_parts)] = Field(default_factory=list)
    name: str | None = None
    refusal: str | None = None
    tool_calls: list[LoggedCall] | None = None
    function_call: LoggedFunction | None = None
    tool_call_id: Id = None
    is_error: bool | None = None
