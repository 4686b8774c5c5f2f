"""Histories for the tests of the rules, spelt out or generated."""

from hypothesis import strategies as st

from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.context.view import View
from runtime.messages import Entry, Kind, ToolCall


def spelt(words, size=0):
    """`U A1,2 T1 T2 A`: a user's message, an assistant's two calls, their results, an answer."""
    entries = []
    for number, word in enumerate(words.split(), 1):
        text, ids = word + "." * size, [n for n in word[1:].split(",") if n]
        if word[0] == "U":
            entries.append(Entry(Kind.USER, text, id=number))
        elif word[0] == "A":
            calls = tuple(ToolCall(n, "tool", "{}") for n in ids)
            entries.append(Entry(Kind.ASSISTANT, "" if ids else text, id=number, tool_calls=calls))
        else:
            entries.append(Entry(Kind.TOOL_RESULT, text, number, call_id=ids[0], tool_name="tool"))
    return entries


def spelling(entries):
    def word(entry):
        if entry.kind is Kind.TOOL_RESULT:
            return f"T{entry.call_id}"
        return entry.kind[0].upper() + ",".join(call.id for call in entry.tool_calls)

    return " ".join(map(word, entries))


def view_of(words, size=0):
    return View(entries=tuple(spelt(words, size)))


def limits(budget=32_000, floor=0, scale=1.0, window=200_000, **profile):
    return Limits(Profile.model_validate(profile), budget, window, floor, scale)


def assert_valid(entries):
    """What both wire formats demand."""
    waiting = set()
    for entry in entries:
        if entry.kind is Kind.TOOL_RESULT:
            waiting.remove(entry.call_id)
        else:
            assert not waiting
            assert entry.content.strip() or entry.tool_calls
            waiting = {call.id for call in entry.tool_calls}
    assert not waiting


@st.composite
def healthy(draw):
    """A history as it stands before a model call."""
    entries = []

    def add(kind, longest, **fields):
        text = draw(st.sampled_from("xé北")) * draw(st.integers(1, longest))
        entries.append(Entry(kind, text, id=len(entries) + 1, **fields))

    for remaining in reversed(range(draw(st.integers(1, 8)))):
        add(Kind.USER, 1500)
        for width in draw(st.lists(st.integers(1, 3), max_size=3)):
            calls = tuple(ToolCall(f"{len(entries)}-{n}", "tool", "{}") for n in range(width))
            add(Kind.ASSISTANT, 20, tool_calls=calls)
            for call in calls:
                add(Kind.TOOL_RESULT, 9000, call_id=call.id, tool_name="tool")
        if remaining and draw(st.booleans()):
            add(Kind.ASSISTANT, 1500)
    return entries


any_limits = st.builds(
    limits,
    budget=st.integers(300, 30_000),
    floor=st.integers(0, 250),
    scale=st.floats(1, 4),
    max_history_messages=st.integers(0, 40),
    trim_headroom=st.sampled_from([0, 0.25, 0.9]),
)
