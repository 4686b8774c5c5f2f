"""Reading an OpenAI-style message log into entries, with a note on all that is skipped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from pydantic import TypeAdapter, ValidationError

from runtime.exchange.images import image_from_url
from runtime.exchange.log_shapes import LoggedCall, LoggedMessage
from runtime.exchange.mend import ImportNote, Placed
from runtime.exchange.source import Item
from runtime.exchange.times import Moment, seconds
from runtime.messages import Entry, Image, Kind, ToolCall

_MOMENT = TypeAdapter(Moment)
_KINDS = {
    "user": Kind.USER,
    "assistant": Kind.ASSISTANT,
    "tool": Kind.TOOL_RESULT,
    "function": Kind.TOOL_RESULT,
}


def read_log(
    items: Sequence[Item], notes: list[ImportNote], *, zone: tzinfo | None = None
) -> Iterator[Placed]:
    """With a `zone`, the entries get the messages' timestamps."""
    for item in _messages(items, notes):
        try:
            message = LoggedMessage.model_validate(item.value)
        except ValidationError as error:
            raise item.invalid(error) from None
        if message.role not in _KINDS:
            what = f"skipped a {message.role} message; the agent's own system prompt applies"
            notes.append(ImportNote(item.place, what))
            continue
        if message.role != "assistant" and (message.tool_calls or message.function_call):
            raise item.fault("only an assistant message can call tools")
        extra = dict(message.model_extra or {})
        at = _time(item, extra.pop("timestamp", None), zone) if zone else 0.0
        skipped = [*_ignored(extra)]
        yield Placed(item.place, replace(_entry(message, skipped), at=at))
        notes += [ImportNote(item.place, what) for what in skipped]


def _messages(items: Sequence[Item], notes: list[ImportNote]) -> Iterable[Item]:
    first = items[0]
    messages = first.value
    if isinstance(messages, dict) and "messages" in messages and "role" not in messages:
        beside = dict(messages)
        messages = beside.pop("messages")
        notes += [ImportNote(first.place, what) for what in _ignored(beside)]
        if not isinstance(messages, list):
            raise first.fault("messages should be a list")
    if not isinstance(messages, list):
        return _without_records(items, notes)
    if len(items) > 1:
        raise items[1].fault("it follows a whole conversation; put each in a file of its own")
    return (Item(f"message {number}", value) for number, value in enumerate(messages, 1))


def _without_records(items: Sequence[Item], notes: list[ImportNote]) -> list[Item]:
    """Some bots keep records of their own between the messages, such as `{"_type": "metadata"}`."""

    def is_record(item: Item) -> bool:
        keys = item.value.keys() if isinstance(item.value, dict) else set()
        return bool(keys & {"_type", "type"}) and not keys & {"role", "content", "message"}

    places = [item.place for item in items if is_record(item)]
    lines = "1 line that is" if len(places) == 1 else f"{len(places)} lines that are"
    notes += [ImportNote(place, f"skipped {lines} no message") for place in places]
    return [item for item in items if not is_record(item)]


def _time(item: Item, timestamp: object, zone: tzinfo) -> float:
    try:
        return seconds(_MOMENT.validate_python(timestamp), zone) if timestamp else 0.0
    except ValidationError as error:
        raise item.invalid(error, "timestamp") from None


def _ignored(fields: dict[str, object]) -> Iterator[str]:
    for name, value in fields.items():
        if value not in (None, "", [], {}):
            yield f"ignored the field {name[:40]!r}"


def _entry(message: LoggedMessage, skipped: list[str]) -> Entry:
    kind, name = _KINDS[message.role], message.name or ""
    text, images = _content(message, skipped)
    if kind is Kind.TOOL_RESULT:
        call_id, failed = message.tool_call_id or "", bool(message.is_error)
        return Entry(kind, text, images=images, call_id=call_id, tool_name=name, is_error=failed)
    if kind is Kind.USER:
        # A log has no times, so the preamble names only the speaker.
        speaker = " ".join(name.split())[:64]
        preamble = f"{speaker} wrote:\n" if speaker else ""
        return Entry(kind, text, images=images, speaker=speaker, preamble=preamble)
    legacy = [LoggedCall(function=message.function_call)] if message.function_call else []
    calls = tuple(
        ToolCall(call.id or "", call.function.name, call.function.arguments)
        for call in message.tool_calls or legacy
    )
    if message.tool_calls and legacy:
        skipped.append("ignored a function_call that stood beside tool_calls")
    return Entry(kind, text, speaker=name, tool_calls=calls)


def _content(message: LoggedMessage, skipped: list[str]) -> tuple[str, tuple[Image, ...]]:
    texts, images = [], []
    pictured = False
    for part in message.content:
        if part.text is not None or part.refusal is not None:
            texts.append(part.text or part.refusal)
        elif part.image_url is None or message.role == "assistant":
            skipped.append(f"skipped a content part of type {part.type[:40]!r}")
        else:
            pictured = True
            try:
                images.append(image_from_url(part.image_url))
            except ValueError as error:
                skipped.append(f"skipped an image that {error}")
    text = "\n".join(filter(None, [*texts, message.refusal]))
    return "[image]" if pictured and not text.strip() else text, tuple(images)
