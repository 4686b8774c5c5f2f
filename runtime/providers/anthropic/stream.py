"""The events of a streamed Messages answer."""

import json
from dataclasses import dataclass, field

from runtime.providers.anthropic.request import THINKING
from runtime.providers.base import Completion, OnText, Request, Usage
from runtime.providers.wire.answer import Ending, PartialCall, conclude
from runtime.providers.wire.endpoint import Json, StreamReader, count
from runtime.providers.wire.replay import Author

_ENDINGS = {
    "max_tokens": Ending.OUTPUT_LIMIT,
    "model_context_window_exceeded": Ending.WINDOW_FULL,
    "refusal": Ending.REFUSED,
    "schema_enforcement_failed": Ending.ABORTED,
}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


@dataclass(slots=True)
class _Block:
    """One content block: its opening event, and the deltas so far for each field."""

    start: Json
    deltas: dict[str, list[str]] = field(default_factory=dict)

    def whole(self) -> Json:
        added = {
            name: str(self.start.get(name) or "") + "".join(parts)
            for name, parts in self.deltas.items()
        }
        return {"type": "", **self.start, **added}


class MessageReader(StreamReader):
    """Builds a `Completion` from the events of one Messages stream."""

    def __init__(self, on_text: OnText | None = None) -> None:
        super().__init__(on_text)
        self._blocks: dict[int, _Block] = {}
        self._counts: dict[str, int] = {}

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._note_usage(event["message"].get("usage"))
            case "content_block_start":
                self._blocks[event["index"]] = block = _Block({**event["content_block"]})
                self._show(block, block.start.get("text"))
            case "content_block_delta":
                block = self._blocks[event["index"]]
                for name in _DELTA_FIELDS:
                    if isinstance(part := event["delta"].get(name), str):
                        block.deltas.setdefault(name, []).append(part)
                self._show(block, event["delta"].get("text"))
            case "message_delta":
                self._note_usage(event.get("usage"))
                if reason := event["delta"].get("stop_reason"):
                    self._ending = _ENDINGS.get(reason, Ending.COMPLETE)

    def is_progress(self, event: Json) -> bool:
        return str(event.get("type")).startswith(("message_", "content_block_"))

    def close(self) -> None:
        if self._blocks:
            self._ending = self._ending or Ending.COMPLETE

    def completion(self, request: Request, author: Author) -> Completion:
        layout: list[Json] = []
        calls: list[PartialCall] = []
        for block in (block.whole() for block in self._blocks.values()):
            if block["type"] == "text":
                layout.append({"type": "text", "text": str(block.get("text") or "")})
            elif block["type"] == "tool_use":
                arguments = block.get("partial_json") or json.dumps(block.get("input") or {})
                call_id, name = str(block.get("id") or ""), str(block.get("name") or "")
                calls.append(PartialCall(call_id, name, [arguments]))
                layout.append({"type": "tool_use"})
            elif block["type"] in THINKING and self._is_whole(block):
                layout.append(block)
        text = "".join(block["text"] for block in layout if block["type"] == "text")
        thought = any(block["type"] in THINKING for block in layout)
        reasoning = author.seal(layout, bound=True) if thought else None
        ending = self._ending or Ending.ABORTED
        return conclude(request, ending, text, calls, self._usage(), reasoning)

    def _show(self, block: _Block, text: object) -> None:
        if self._on_text and text and isinstance(text, str) and block.start.get("type") == "text":
            self._on_text(text)

    def _is_whole(self, block: Json) -> bool:
        # The signature comes last, so a cut-off block has none. Compatible servers never sign.
        return self._ending is Ending.COMPLETE or bool(block.get("signature") or block.get("data"))

    def _note_usage(self, usage: Json | None) -> None:
        # Later figures are running totals, or null if unchanged.
        self._counts |= {name: value for name, value in (usage or {}).items() if count(value)}

    def _usage(self) -> Usage:
        read = self._counts.get("cache_read_input_tokens", 0)
        written = self._counts.get("cache_creation_input_tokens", 0)
        prompt = self._counts.get("input_tokens", 0) + read + written
        return Usage(prompt, self._counts.get("output_tokens", 0), read, written)
