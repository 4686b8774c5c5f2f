import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.context.repair import OUTCOME_UNKNOWN, repair
from runtime.exchange.mend import OPENING
from runtime.exchange.source import BadFile, read_items
from runtime.messages import Image, Kind
from tests.runtime.exchange.files import PNG, lines, read

USER = {"role": "user", "content": "olá"}
ANSWER = {"role": "assistant", "content": "北京"}
PLAIN = lines(USER, ANSWER)


def calls(*ids):
    made = [{"id": i, "function": {"name": f"f{n}", "arguments": "{}"}} for n, i in enumerate(ids)]
    return {"role": "assistant", "content": None, "tool_calls": made}


def result(call_id, text="r"):
    return {"role": "tool", "tool_call_id": call_id, "content": text}


def notes(imported):
    return [f"{note.place}: {note.what}" for note in imported.notes]


@pytest.mark.parametrize(
    "data",
    [
        PLAIN,
        gzip.compress(PLAIN),
        b"\xef\xbb\xbf" + PLAIN,
        *(PLAIN.decode().encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be")),
        PLAIN.replace(b"\n", b"\r\n \r\n"),
        json.dumps([USER, ANSWER], indent=2).encode(),
        lines({"messages": [USER, ANSWER]}),
    ],
    ids=lambda data: f"{len(data)} bytes",
)
def test_every_way_to_save_a_log_reads_the_same(data):
    imported = read(data)
    assert [(e.id, e.kind, e.text) for e in imported.session.entries] == [
        (1, Kind.USER, "olá"),
        (2, Kind.ASSISTANT, "北京"),
    ]
    assert not imported.notes


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "it is empty"),
        (b"[]", "no user or assistant"),
        (PLAIN + b"\nnonsense\n", "line 4: not valid JSON"),
        (b'{"role": "user"\n' + PLAIN, "line 1: a closing bracket"),
        (PLAIN + b'{"role": "us', "line 3: the file is cut short"),
        (PLAIN + b'{"role": "user", "content": "\xe9"}', "line 3: it is not UTF-8"),
        (PLAIN + b'{"role": "user", "role": "tool"}', "line 3: .* twice"),
        (PLAIN + b"[" * 65 + b"]" * 65, "line 3: it is nested"),
        (b"```json\n" + PLAIN, "line 1: .* code fence"),
        (b'{"role": "user",}', "line 1: .* comma"),
        (b"[" * 5000 + b"]" * 5000, "line 1: it is nested"),
        (b"1" * 5000, "too many digits"),
        (gzip.compress(PLAIN)[:-5], "gzip"),
        (lines(USER, {"role": "robot"}), "line 2: role should be"),
        (lines([USER, {"role": "user", "content": 5}]), "message 2: content should be text"),
        (lines(USER, 7), "line 2: it should be an object"),
        (lines({"messages": [USER]}, {"messages": [USER]}), "line 2: it follows a whole"),
        (lines({"entry": {}}), "header"),
        (lines([{"format": "longthread-session"}]), "one object a line"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_by_place_and_cause(data, cause):
    with pytest.raises(BadFile, match=cause):
        read(data)


def test_the_size_limit_holds_after_unpacking():
    with pytest.raises(BadFile, match="more than 1,000 bytes"):
        next(read_items(io.BytesIO(gzip.compress(b" " * 1001)), limit=1000))


def test_each_repair_is_reported():
    system, empty = {"role": "developer", "content": "x"}, {"role": "user", "content": " "}
    log = system, ANSWER, result("gone"), calls("a", "b"), empty, result("a"), USER, calls("c")
    imported = read(lines(*log))
    texts = [entry.text for entry in imported.session.entries]
    assert texts == [OPENING, "北京", "", "r", "olá", "", OUTCOME_UNKNOWN]
    assert sorted(notes(imported)) == [
        "line 1: skipped a developer message; the agent's own system prompt applies",
        "line 2: put a user message before the assistant's opening one",
        "line 3: dropped a tool result that follows no unanswered call",
        "line 4: dropped a call of 'f1' that no result follows",
        "line 5: dropped an empty message",
        "the end: gave the last call of 'f0' a result: its outcome is unknown",
    ]


@pytest.mark.parametrize("call_id", [None, "same", 7])
def test_calls_with_missing_or_repeated_ids_keep_their_results(call_id):
    imported = read(lines(USER, calls(call_id, call_id), result(call_id), result(call_id)))
    _, asked, *results = imported.session.entries
    assert [(r.call_id, r.tool_name) for r in results] == [(c.id, c.name) for c in asked.tool_calls]
    assert len({r.call_id for r in results}) == 2
    assert "line 2: gave a new id" in notes(imported)[0]


def test_a_legacy_function_call_becomes_a_tool_call():
    asked = {"role": "assistant", "function_call": {"name": "f", "arguments": {"a": 1}}}
    log = lines(USER, asked, {"role": "function", "name": "f", "content": "r"})
    _, asked, answer = read(log).session.entries
    [call] = asked.tool_calls
    assert (call.arguments, answer.call_id, answer.text) == ('{"a": 1}', call.id, "r")


def test_content_parts_give_text_and_images():
    urls = f"data:image/jpeg;base64,{PNG}", "https://example.invalid/a.png", "data:image/png,??"
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    parts += [{"type": "text", "text": "a"}, {"type": "input_audio"}, {"type": "text", "text": "b"}]
    imported = read(lines({"role": "user", "name": "Ada", "content": parts, "weight": 0}))
    [entry] = imported.session.entries
    assert (entry.content, entry.images) == ("Ada wrote:\na\nb", (Image("image/png", PNG),))
    assert len(imported.notes) == 4


IDS = st.sampled_from([None, "a", "b", "imported_1", "\ud83d"])


@given(
    st.lists(
        st.sampled_from([USER, ANSWER, {"role": "assistant"}])
        | IDS.map(result)
        | st.lists(IDS, max_size=3).map(lambda ids: calls(*ids))
    )
)
def test_any_log_becomes_a_healthy_history(log):
    imported = read(json.dumps([*log, ANSWER]).encode())
    entries = list(imported.session.entries)
    assert repair(entries) == entries
    assert entries[0].kind is Kind.USER
    ids = [call.id for entry in entries for call in entry.tool_calls]
    assert len(set(ids)) == len(ids)
    assert imported.notes or len(entries) == len(log) + 1
