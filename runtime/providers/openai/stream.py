"""The chunks of a streamed Chat Completions answer."""

import json
from dataclasses import dataclass, replace
from typing import Any

from runtime.providers.base import Completion, OnText, Request, Usage
from runtime.providers.wire.answer import Ending, PartialCall, conclude
from runtime.providers.wire.endpoint import Json, StreamReader, count, totals
from runtime.providers.wire.replay import Author

_ENDINGS = {
    "length": Ending.OUTPUT_LIMIT,
    "model_length": Ending.WINDOW_FULL,
    **dict.fromkeys(("content_filter", "refusal", "safety", "sensitive"), Ending.REFUSED),
    **dict.fromkeys(("function_call_filter", "malformed_function_call"), Ending.GARBLED),
    "error": Ending.ABORTED,
    "abort": Ending.ABORTED,
    "insufficient_system_resource": Ending.ABORTED,
}
_GROWING_FIELD = {"reasoning.text": "text", "reasoning.summary": "summary"}  # by a detail's type


@dataclass(slots=True)
class _Call(PartialCall):
    """A streamed tool call, with its index and the `extra_content` that the server wants back."""

    index: object = None
    extra: object = None


class ChunkReader(StreamReader):
    """Builds a `Completion` from the chunks of one Chat Completions stream."""

    def __init__(self, on_text: OnText | None = None) -> None:
        super().__init__(on_text)
        self._text: list[str] = []
        self._calls: list[_Call] = []
        self._thoughts: list[str] = []
        self._details: list[Json] = []
        self._extra: object = None
        self._usage = Usage()

    def feed(self, event: Json) -> None:
        if usage := event.get("usage"):
            self._usage = _usage(usage)
        for choice in (event.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            text: Any = delta.get("content")
            if not (only_text := len(delta) == 1 and isinstance(text, str)):
                text = _text(text) + _text(delta.get("refusal"))
            self._text.append(text)
            if text and self._on_text:
                self._on_text(text)
            if not only_text:
                self._add_other_fields(delta)
            if reason := choice.get("finish_reason"):
                self._ending = _ending(reason, choice.get("native_finish_reason"))

    def is_progress(self, event: Json) -> bool:
        deltas = (choice.get("delta") or {} for choice in (event.get("choices") or [])[:1])
        return any(value for delta in deltas for name, value in delta.items() if name != "role")

    def close(self) -> None:
        if any(self._text) or self._calls:
            self._ending = self._ending or Ending.COMPLETE

    def completion(self, request: Request, author: Author) -> Completion:
        ending = self._ending or Ending.ABORTED
        done = conclude(request, ending, "".join(self._text), self._calls, self._usage, None)
        fields: Json = {"reasoning_details": self._details, "extra_content": self._extra}
        fields = {name: value for name, value in fields.items() if value}
        if self._thoughts:  # the server wants even empty reasoning back
            fields["reasoning_content"] = "".join(self._thoughts)
        pairs = zip(done.tool_calls, self._calls, strict=False)
        extras = {call.id: streamed.extra for call, streamed in pairs if streamed.extra}
        if not fields and not extras:
            return done
        bound = any(map(_signed_by_claude, self._details))
        reasoning = author.seal({"message": fields, "calls": extras}, bound=bound)
        return replace(done, reasoning=reasoning)

    def _add_other_fields(self, delta: Json) -> None:
        if isinstance(thought := delta.get("reasoning_content"), str):
            self._thoughts.append(thought)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        self._extra = delta.get("extra_content") or self._extra
        for part in delta.get("tool_calls") or ():
            self._add_to_call(part)

    def _add_to_call(self, part: Json) -> None:
        function = part.get("function") or {}
        index, call_id, name = part.get("index"), _text(part.get("id")), _text(function.get("name"))
        arguments = function.get("arguments")
        if isinstance(arguments, dict):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call = self._continued(index, call_id, name, _text(arguments))
        if call is None:
            self._calls.append(call := _Call(index=index))
        call.id, call.name = call.id or call_id, call.name or name
        call.extra = part.get("extra_content") or call.extra
        call.fragments.append(_text(arguments))

    def _continued(self, index: object, call_id: str, name: str, arguments: str) -> _Call | None:
        """The call that a delta adds to. Servers omit or repeat the index, the id and the name."""
        known = [call for call in self._calls if index is None or call.index == index]
        if call_id and any(call.id for call in known):
            known = [call for call in known if call.id == call_id]
        if not known:
            return None
        call = known[-1]
        if name and call.name:
            restarts = bool(arguments.strip()) or index is None
            if name != call.name or (restarts and _is_json("".join(call.fragments))):
                return None
        return call

    def _add_detail(self, detail: Json) -> None:
        """Rebuild `reasoning_details`, whose text arrives in pieces with the signature last."""
        last = self._details[-1] if self._details else {}
        name = _GROWING_FIELD.get(detail.get("type", ""))
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if name and same and not last.get("signature"):
            text = _text(last.get(name)) + _text(detail.get(name))
            last |= {key: value for key, value in detail.items() if value} | {name: text}
        else:
            self._details.append({**detail})


def _ending(reason: object, behind_router: object) -> Ending:
    if str(behind_router).lower() == "malformed_function_call":
        return Ending.GARBLED
    # Gemini adds its own reason: "function_call_filter: MALFORMED_FUNCTION_CALL".
    return _ENDINGS.get(str(reason).lower().partition(":")[0], Ending.COMPLETE)


def _text(value: object) -> str:
    if isinstance(value, list):  # content parts
        return "".join(_text(part.get("text")) for part in value)
    return value if isinstance(value, str) else ""


def _signed_by_claude(detail: Json) -> bool:
    """Claude's signature covers all that precedes it. Gemini's and OpenAI's survive an edit."""
    origin = _text(detail.get("format"))
    if origin in ("", "unknown"):
        return bool(detail.get("signature"))
    return origin.startswith("anthropic") and bool(detail.get("signature") or detail.get("data"))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def _usage(usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    return Usage(
        *totals(usage, "prompt_tokens", "completion_tokens"),
        count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
        count(details.get("cache_write_tokens")),
    )
