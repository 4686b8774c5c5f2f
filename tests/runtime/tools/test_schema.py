"""Any schema is either left out or rewritten into what every provider takes."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from runtime.tools.mcp.schema import PortableSchema, UnusableSchema

TEXT, NUMBER = {"type": "string"}, {"type": "number"}
TYPES = ["string", "integer", "number", "boolean", "array", "object"]
KEYWORDS = {"type", "description", "properties", "required", "items", "anyOf", "enum"}


def assert_portable(parameters):
    """The rules of OpenAI, Anthropic, Gemini, Ollama and llama.cpp together."""
    Draft202012Validator.check_schema(parameters)
    json.dumps(parameters, allow_nan=False, ensure_ascii=False).encode()
    assert (parameters["type"], "properties" in parameters) == ("object", True)
    assert not {"anyOf", "enum"} & set(parameters)
    waiting = [parameters]
    while waiting:
        part = waiting.pop()
        assert set(part) <= KEYWORDS | {"minimum", "maximum"}
        assert (part.get("type") in TYPES) != ("anyOf" in part)
        assert ("items" in part) == (part.get("type") == "array")
        assert len(part.get("description", "")) <= 1024
        assert all(
            part["type"] == "string" and isinstance(v, str) and v for v in part.get("enum", [])
        )
        properties = part.get("properties", {})
        assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in properties)
        assert set(part.get("required", [])) <= set(properties)
        waiting += [*properties.values(), *part.get("anyOf", [])]
        waiting += [part["items"]] if "items" in part else []


def having(**properties):
    return {"type": "object", "properties": properties}


def mended(schema):
    parameters = PortableSchema(schema).parameters
    assert_portable(parameters)
    return parameters


names = st.sampled_from(
    ["a", "$a", "a[]", "a_2", "", "é", "城市", "x" * 70, "x" * 71, "type", "\ud83d"]
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | names | st.just("long " * 400)
junk = st.recursive(
    scalars, lambda j: st.lists(j, max_size=2) | st.dictionaries(names, j, max_size=2), max_leaves=3
)
kinds = st.sampled_from([*TYPES, "null", "Int", "string[]", "any"])
refs = st.sampled_from(["#", "#/$defs/a", "#/properties/a", "#/anyOf/0", "#/no", "other.json#/a"])


def around(inner):
    several, named = st.lists(inner, max_size=3), st.dictionaries(names, inner, max_size=3)
    values = {
        **dict.fromkeys(["properties", "$defs"], named),
        **dict.fromkeys(["anyOf", "oneOf", "allOf", "prefixItems"], several),
        **dict.fromkeys(["items", "additionalProperties", "not"], inner | several),
        **dict.fromkeys(["description", "pattern", "default", "const", "minimum"], scalars),
        "type": kinds | st.lists(kinds, max_size=3),
        "required": st.lists(names, max_size=2),
        "enum": st.lists(scalars, max_size=3),
        "$ref": refs,
    }
    pairs = st.one_of(st.tuples(st.just(k), st.one_of(v, v, junk)) for k, v in values.items())
    return st.lists(pairs, max_size=4).map(dict)


schemas = st.recursive(st.booleans() | kinds.map(lambda kind: {"type": kind}), around, max_leaves=8)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(schemas, st.dictionaries(names, schemas, max_size=3))
def test_whatever_a_server_lists_comes_out_portable(top, properties):
    for schema in (top, {"properties": properties, "$defs": properties}):
        try:
            mended(schema)
        except UnusableSchema:
            assert schema is top


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        st.integers(),
        lambda v: st.dictionaries(names, v, min_size=1) | st.tuples(v).map(list),
        max_leaves=6,
    )
)
def test_arguments_reach_the_server_under_their_real_names(value):
    def schema_of(value):
        if isinstance(value, dict):
            return {"properties": {name: schema_of(item) for name, item in value.items()}}
        return {"items": schema_of(value[0])} if isinstance(value, list) else NUMBER

    def as_declared(value, schema):
        if isinstance(value, dict) and "properties" in schema:
            pairs = zip(schema["properties"].items(), value.values(), strict=True)
            return {name: as_declared(item, part) for (name, part), item in pairs}
        return [as_declared(value[0], schema["items"])] if isinstance(value, list) else value

    arguments = {"$a": value, "a": value}
    portable = PortableSchema(schema_of(arguments))
    assert portable.restore(as_declared(arguments, portable.parameters)) == arguments


def test_a_sound_schema_stays_as_it_is():
    schema = having(
        q=TEXT | {"description": "Words"},
        n={"type": "integer", "minimum": 0, "maximum": 9},
        sort={"type": "array", "items": TEXT | {"enum": ["new", "old"]}},
        at={"anyOf": [TEXT, having(x=NUMBER) | {"required": ["x"]}]},
    ) | {"required": ["q"]}
    assert mended(schema) == schema


@pytest.mark.parametrize(
    ("given", "declared"),
    [
        ({"anyOf": [TEXT, {"type": "null"}], "default": None, "title": "A"}, TEXT),
        ({"type": ["string", "null"]}, TEXT | {"description": "May be null."}),
        ({"type": ["string", "number"]}, {"anyOf": [TEXT, NUMBER]}),
        ({"type": "Float"}, NUMBER),
        (TEXT | {"pattern": "(?<"}, TEXT | {"description": '(pattern: "(?<")'}),
        (TEXT | {"maxLength": 65536}, TEXT | {"description": "(maxLength: 65536)"}),
        (NUMBER | {"enum": [1, 2]}, NUMBER | {"description": "(one of: [1, 2])"}),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, TEXT | {"enum": ["a", "b"]}),
        ({"items": [TEXT, NUMBER]}, {"type": "array", "items": {"anyOf": [TEXT, NUMBER]}}),
        ({"$ref": "#/$defs/a~1b", "description": "B"}, NUMBER | {"description": "B"}),
        ({"allOf": [having(x=TEXT), having(y=NUMBER, z=False)]}, having(x=TEXT, y=NUMBER)),
        (having(x=TEXT | {"required": True}), having(x=TEXT) | {"required": ["x"]}),
    ],
)
def test_a_property_keeps_its_meaning(given, declared):
    assert mended(having(p=given) | {"$defs": {"a/b": NUMBER}}) == having(p=declared)


@pytest.mark.parametrize("anything", [True, {}, {"$ref": "#/gone"}, {"$ref": "other.json"}])
def test_what_has_no_type_takes_any_value(anything):
    schema = having(p=anything, tags={"type": "array"}) | {"required": ["unlisted"]}
    validator = Draft202012Validator(mended(schema))
    for value in ("a", 1, True, {"k": 1}, [1]):
        validator.validate({"p": value, "unlisted": value, "tags": ["a", 1, {}]})


def test_alternatives_at_the_top_become_one_object():
    either = [
        having(by={"const": "id"}, id=NUMBER) | {"required": ["by", "id"]},
        having(by={"const": "name"}, name=TEXT) | {"required": ["by", "name"]},
    ]
    assert mended({"oneOf": either}) == having(
        by=TEXT | {"enum": ["id", "name"]}, id=NUMBER, name=TEXT
    ) | {"required": ["by"], "description": "Needs by + id or by + name."}


def test_a_recursive_schema_ends_and_its_deeper_names_are_restored_but_data_is_not():
    tree = having(data={"type": "object"}, **{"$or": {"items": {"$ref": "#"}}})
    portable = PortableSchema(tree)
    assert_portable(portable.parameters)
    sent = {"or": [{"or": []}], "data": {"or": 1}}
    assert portable.restore(sent) == {"$or": [{"$or": []}], "data": {"or": 1}}


def test_references_that_multiply_lose_their_deepest_levels():
    def level(n):
        return having(**{f"p{i}": {"$ref": f"#/$defs/{n + 1}"} for i in range(10)})

    parameters = mended(level(0) | {"$defs": {str(n): level(n) for n in range(30)}})
    assert len(parameters["properties"]["p0"]["properties"]) == 10
    assert len(json.dumps(parameters)) < 12_000


def test_a_name_that_loses_its_letters_is_kept_in_the_description():
    assert mended(having(城市=TEXT)) == having(field=TEXT | {"description": "(城市)"})


@pytest.mark.parametrize(
    "schema", [False, TEXT, {"type": "array"}, having(**{f"p{n}": TEXT for n in range(6000)})]
)
def test_what_cannot_be_mended_is_refused(schema):
    with pytest.raises(UnusableSchema):
        PortableSchema(schema)
