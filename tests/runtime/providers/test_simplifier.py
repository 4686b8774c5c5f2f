"""The plainer forms of a request: every mix of them is valid, and loses nobody's words."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from runtime.providers.base import Request, ToolSpec
from runtime.providers.form import SHORT_ANSWER_TOKENS, Plain
from runtime.providers.guards.plain import simple_tool
from tests.fakes.model import Answer
from tests.runtime.providers.chat import READ, chat, step

KINDS = ["string", "integer", "number", "boolean", "array", "object", "null"]
NAMES = st.sampled_from(["a", "b", "type", "properties"])
LEAVES = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(KINDS) | st.lists(st.sampled_from(KINDS), max_size=2),
        "description": st.just("words"),
        "enum": st.lists(st.sampled_from(["x", "y", 1, None]), max_size=2),
        "format": st.just("uri"),
        "required": st.lists(NAMES, max_size=2, unique=True),
    },
)


def nested(inner):
    parts = {"items": inner, "properties": st.dictionaries(NAMES, inner, max_size=2)}
    parts |= dict.fromkeys(("anyOf", "allOf"), st.lists(inner, max_size=2))
    return st.builds(dict.__or__, LEAVES, st.fixed_dictionaries({}, optional=parts))


SCHEMAS = nested(st.recursive(LEAVES | st.booleans(), nested, max_leaves=5))


def simple(schema):
    return simple_tool(ToolSpec("t", "", schema)).parameters


def nodes(schema):
    yield schema
    for part in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from nodes(part)


@given(SCHEMAS)
def test_a_simple_schema_is_valid_keeps_the_arguments_and_gets_no_simpler(schema):
    before, result = json.dumps(schema), simple(schema)
    Draft202012Validator.check_schema(result)
    assert (result["type"], simple(result), json.dumps(schema)) == ("object", result, before)
    assert result["properties"].keys() >= schema.get("properties", {}).keys()
    for node in nodes(result):
        assert node.keys() <= {"type", "description", "enum", "items", "properties", "required"}
        assert node["type"] in KINDS[:-1] and ("items" in node) == (node["type"] == "array")
        assert set(node.get("required", ())) <= node.get("properties", {}).keys()


async def test_every_mix_of_forms_is_taken_and_holds_all_the_words(model, provider):
    history = chat("first-words", system="system-words")
    calls = [("read_file", {"path": "call-words"})] * 2
    model.respond = lambda _: Answer("remark-words", calls)
    await step(provider, history, "result-words")
    history.add_user("go on")
    model.respond = lambda _: Answer("answer-words", reasoning="thought-words")
    await step(provider, history)
    history.add_user("second-words")
    history.add_user("third-words")
    model.respond, draw = lambda _: "ok", random.Random(12)
    mixes = [{p for p in Plain if draw.random() < 0.5} for _ in range(30)]
    stored = history.to_model_messages()
    for form in map(frozenset, [*({plain} for plain in Plain), set(Plain), *mixes]):
        await provider.complete(Request(history, 8192, (READ,), form=form))
        seen = model.requests[-1]
        sent = json.dumps(seen.body)
        for word in ("system", "first", "remark", "call", "result", "answer", "second", "third"):
            assert f"{word}-words" in sent, form
        assert Plain.NO_REASONING not in form or "thought-words" not in sent
        assert Plain.NO_SYSTEM_ROLE not in form or not seen.system
        assert Plain.SHORT_ANSWERS not in form or seen.max_tokens in (None, SHORT_ANSWER_TOKENS)
    assert history.to_model_messages() == stored


@pytest.mark.parametrize("plain", sorted(Plain))
async def test_a_plainer_form_keeps_its_prefix_as_the_chat_grows(model, provider, plain):
    history, form = chat("word " * 1500), frozenset({plain})
    for _ in range(2):
        await provider.complete(Request(history, 100, (READ,), form=form))
        history.set_cache_miss()
        history.add_assistant("ok")
        history.add_user("more")
    first, second = model.requests
    assert (second.system, second.messages[:1]) == (first.system, first.messages)
