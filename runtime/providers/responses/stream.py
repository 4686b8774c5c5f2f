"""The events of a streamed Responses answer."""

from contextlib import suppress

from runtime.providers.base import Completion, OnText, Request, Usage
from runtime.providers.wire.answer import Ending, PartialCall, conclude
from runtime.providers.wire.endpoint import Json, StreamReader, count, totals
from runtime.providers.wire.replay import Author

_INCOMPLETE = {"content_filter": Ending.REFUSED, "max_output_tokens": Ending.OUTPUT_LIMIT}
_REASONING_FIELDS = ("type", "id", "summary", "content", "encrypted_content")


class ResponseReader(StreamReader):
    """Builds a `Completion` from a Responses stream's finished items.

    Deltas feed only `on_text`.
    """

    def __init__(self, on_text: OnText | None = None) -> None:
        super().__init__(on_text)
        self._shown_item: int | None = None
        self._opened = 0
        self._done: list[Json] = []
        self._layout: list[Json] = []
        self._calls: list[PartialCall] = []
        self._usage = Usage()

    def feed(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if self._on_text and (text := event.get("delta")) and isinstance(text, str):
                    if self._shown_item not in (None, len(self._done)):
                        text = "\n\n" + text.lstrip("\n")
                    self._shown_item = len(self._done)
                    self._on_text(text)
            case "response.output_item.added":
                self._opened += 1
            case "response.output_item.done":
                self._done.append(event["item"])
            case "response.completed" | "response.incomplete":
                response = event["response"]
                # An item that was cut off may appear in the closing event alone.
                for item in self._done + (response.get("output") or [])[len(self._done) :]:
                    self._add(item)
                self._usage = _usage(response.get("usage") or {})
                self._ending = _ending(event)

    def is_progress(self, event: Json) -> bool:
        # The types of an item's events have three parts, as in "response.output_text.delta".
        return str(event.get("type")).count(".") > 1

    def close(self) -> None:
        if not self.finished and self._done and len(self._done) >= self._opened:
            with suppress(LookupError, TypeError, AttributeError):  # then it is a failed call
                self.feed({"type": "response.completed", "response": {}})

    def completion(self, request: Request, author: Author, *, bound: bool) -> Completion:
        layout = self._layout
        text = "".join(item["text"] for item in layout if item["type"] == "message")
        if any(item["type"] == "reasoning" and "encrypted_content" not in item for item in layout):
            # The server would look for that reasoning in its store, and so for the ids after it.
            layout = [
                {key: value for key, value in item.items() if key != "id"}
                for item in layout
                if item["type"] != "reasoning"
            ]
        wanted_back = any(item["type"] == "reasoning" or "phase" in item for item in layout)
        reasoning = author.seal(layout, bound=bound) if wanted_back else None
        ending = self._ending or Ending.ABORTED
        return conclude(request, ending, text, self._calls, self._usage, reasoning)

    def _add(self, item: Json) -> None:
        match item["type"]:
            case "reasoning":
                self._layout.append({"summary": []} | _given(item, *_REASONING_FIELDS))
            case "message":
                parts = item.get("content") or ()
                text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
                if text.strip() and any(earlier.get("text") for earlier in self._layout):
                    text = "\n\n" + text.lstrip("\n")
                self._layout.append(_given(item, "type", "id", "phase") | {"text": text})
            case "function_call":
                call_id, name, arguments = (
                    str(item.get(key) or "") for key in ("call_id", "name", "arguments")
                )
                self._calls.append(PartialCall(call_id, name, [arguments]))
                self._layout.append(_given(item, "type", "id"))


def _given(item: Json, *keys: str) -> Json:
    return {key: item[key] for key in keys if item.get(key)}


def _ending(event: Json) -> Ending:
    response = event["response"]
    if event["type"] == "response.completed" and response.get("status") != "incomplete":
        return Ending.COMPLETE
    reason = (response.get("incomplete_details") or {}).get("reason", "")
    return _INCOMPLETE.get(reason, Ending.ABORTED)


def _usage(usage: Json) -> Usage:
    details = usage.get("input_tokens_details") or {}
    return Usage(
        *totals(usage, "input_tokens", "output_tokens"),
        count(details.get("cached_tokens")),
        count(details.get("cache_write_tokens")),
    )
