"""Rewriting a tool's JSON Schema into the subset that every provider takes.

A provider that refuses one schema refuses the whole request, and each refuses something else:
OpenAI an array without `items`, Anthropic a name such as `$filter`, Gemini any keyword that it does
not know, llama.cpp most patterns. So a schema is built anew from `type`, `description`,
`properties`, `required`, `items`, `anyOf`, `enum`, `minimum` and `maximum`. The other constraints
become words in the description. The tool's server still checks them.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from urllib.parse import unquote

from runtime.tokens import estimate_tokens, well_formed

Json = dict[str, Any]

DESCRIPTION_CHARS = 1024  # Azure's limit
MOST_TOKENS = 3000  # a larger schema loses its deepest levels
_DEPTHS = (8, 5, 3, 2, 1)
_MOST_STEPS = 5000  # references can multiply a small schema without end
_MOST_CHOICES = 200
_NOTE_CHARS = 200
_RECURS = "x-longthread-recurs"  # marks a reference to a schema that encloses it
_NAME_CHARS = 64
_NAME = re.compile(rf"[a-zA-Z0-9_.-]{{1,{_NAME_CHARS}}}")
_TYPES = {
    **{
        name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")
    },
    "str": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
    "nonetype": "null",
}
_IN_WORDS = (
    *("default", "format", "pattern", "minLength", "maxLength", "minItems", "maxItems"),
    *("uniqueItems", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
)


class UnusableSchema(Exception):
    """No schema can be declared for the tool. The text says why."""


@dataclass(frozen=True, slots=True)
class _Shape:
    """A portable schema whose properties still have their real names."""

    kind: str = ""  # empty for a union of `variants`
    description: str = ""
    properties: Mapping[str, "_Shape"] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    items: "_Shape | None" = None
    variants: tuple["_Shape", ...] = ()
    choices: tuple[str, ...] = ()
    bounds: Mapping[str, float] = field(default_factory=dict)
    recurs: bool = False  # it repeats a shape that encloses it

    def names(self) -> Iterator[str]:
        yield from self.properties
        for part in (*self.properties.values(), *self.variants, *filter(None, [self.items])):
            yield from part.names()

    def written(self, names: Mapping[str, str]) -> Json:
        parts = {
            "type": "string" if self.kind == "null" else self.kind,  # see `_union`
            "description": self.description,
            "properties": {names[n]: part.written(names) for n, part in self.properties.items()},
            "required": [names[name] for name in self.required],
            "items": self.items and self.items.written(names),
            "anyOf": [variant.written(names) for variant in self.variants],
            "enum": [*self.choices],
        }
        return {key: value for key, value in parts.items() if value} | {**self.bounds}


# Gemini and llama.cpp refuse a schema without a type, so "anything" is spelt out.
_ANY_ITEM = _Shape(variants=tuple(map(_Shape, ("string", "number", "boolean", "object"))))
_ANYTHING = _Shape(variants=(*_ANY_ITEM.variants, _Shape("array", items=_ANY_ITEM)))


class PortableSchema:
    """The schema that is declared for one MCP tool, and the way back to its real argument names."""

    def __init__(self, given: object) -> None:
        """Raises `UnusableSchema`."""
        self.parameters: Json = {}
        for depth in _DEPTHS:
            with suppress(_TooLarge, RecursionError):
                self._shape = _Reader(given, depth).top()
                names = _declared_names([*self._shape.names()])
                self._real = {declared: real for real, declared in names.items()}
                self.parameters = {"type": "object", "properties": {}} | self._shape.written(names)
                if estimate_tokens(json.dumps(self.parameters)) <= MOST_TOKENS:
                    break
        if not self.parameters:
            raise UnusableSchema("its schema is too large")

    def restore(self, arguments: Mapping[str, Any]) -> Json:
        """A model's arguments under the names that the tool's server knows."""
        restored: Json = self._restore(dict(arguments), [self._shape])
        return restored

    def _restore(self, value: Any, shapes: list[_Shape]) -> Any:
        """Keys that the schema does not declare at their place are data, and stay as they are."""
        shapes = [each for shape in shapes for each in shape.variants or [shape]]
        recurring = [shape for shape in shapes if shape.recurs]
        if isinstance(value, list):
            inner = [shape.items for shape in shapes if shape.items]
            return [self._restore(item, inner + recurring) for item in value]
        if not isinstance(value, dict):
            return value
        restored = {}
        for key, item in value.items():
            real = self._real.get(str(key), str(key))
            inner = [s.properties[real] for s in shapes if real in s.properties] + recurring
            restored[real if inner else key] = self._restore(item, inner)
        return restored


def _declared_names(real: list[str]) -> dict[str, str]:
    """A valid name for each real one, unique in the whole schema so that it can be mapped back."""
    names = {name: name for name in real if _NAME.fullmatch(name)}
    taken = set(names)
    for name in sorted({*real} - taken):
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-zA-Z0-9_.-]+", "_", letters).strip("_")[: _NAME_CHARS - 8] or "field"
        options = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names[name] = next(option for option in options if option not in taken)
        taken.add(names[name])
    return names


def shortened(description: str, chars: int = DESCRIPTION_CHARS) -> str:
    text = well_formed(description)
    return text if len(text) <= chars else f"{text[: chars - 3]}..."


class _TooLarge(Exception):
    pass


class _Reader:
    """Reads any JSON as a schema, down to a given depth. Below that, objects are free-form."""

    def __init__(self, root: object, depth: int) -> None:
        self._root = root
        self._depth = depth
        self._steps = count()

    def top(self) -> _Shape:
        schema, refs = self._flat(self._root, frozenset({"#"}))
        kinds = _kinds(schema)
        if self._root is False or (kinds and "object" not in kinds):
            raise UnusableSchema("its arguments are not an object")
        return self._described(self._object(schema, refs, 0), schema)

    def _shape(self, given: object, refs: frozenset[str], level: int) -> _Shape:
        schema, refs = self._flat(given, refs)
        kinds, alternatives = _kinds(schema), _alternatives(schema)
        if alternatives and not _mapping(schema.get("properties")):
            shared = {key: schema[key] for key in ("type", "items", "required") if key in schema}
            shapes = [self._shape({"allOf": [shared, a]}, refs, level) for a in alternatives]
        else:
            shapes = [self._typed(kind, schema, refs, level) for kind in kinds] or [_ANYTHING]
        shape = _union(shapes)
        if any(s.kind == "null" for s in shapes) and schema.get("default", True) is not None:
            shape = replace(shape, description=f"{shape.description} May be null.".lstrip())
        return self._described(shape, schema)

    def _typed(self, kind: str, schema: Json, refs: frozenset[str], level: int) -> _Shape:
        recurs = _RECURS in schema
        if kind in ("object", "array") and (recurs or level >= self._depth + (kind == "array")):
            words = "Nests like the level above." if recurs else ""
            return _Shape(kind, words, items=_ANY_ITEM if kind == "array" else None, recurs=recurs)
        if kind == "object":
            return self._object(schema, refs, level)
        if kind == "array":
            given = schema.get("items")
            options = [*_list(schema.get("prefixItems")), *_list(given)]  # those of a tuple
            options += [given] if isinstance(given, dict) else []
            items = [self._shape(option, refs, level + 1) for option in options]
            return _Shape(kind, items=_ANY_ITEM if items in ([], [_ANYTHING]) else _union(items))
        if kind == "string":
            return _Shape(kind, choices=_choices(schema))
        keys = ("minimum", "maximum") if kind in ("integer", "number") else ()
        return _Shape(kind, bounds={key: schema[key] for key in keys if _is_bound(schema.get(key))})

    def _object(self, schema: Json, refs: frozenset[str], level: int) -> _Shape:
        """Alternatives become one object with all their properties, as a top level must be."""
        own = _mapping(schema.get("properties"))
        options = {name: [(part, refs)] for name, part in own.items()}
        needs = []
        for alternative in _alternatives(schema):
            flat, inner = self._flat(alternative, refs)
            needs.append(_required(flat))
            for name, part in _mapping(flat.get("properties")).items():
                if name not in own:  # otherwise it only narrows what the object declares
                    options.setdefault(name, []).append((part, inner))
        always = [name for name in next(iter(needs), []) if all(name in need for need in needs)]
        required = [*dict.fromkeys([*_required(schema), *always])]
        if schema.get("additionalProperties") is not False:  # Gemini wants each one declared
            options |= {name: [(True, refs)] for name in required if name not in options}
        properties = {}
        for name, parts in options.items():
            if shapes := [self._shape(p, r, level + 1) for p, r in parts if p is not False]:
                shape = _union(shapes)
                readable = name.isascii() and len(name) <= _NAME_CHARS  # also once it is renamed
                called = "" if readable else f"({shortened(name, _NOTE_CHARS)}) "
                properties[name] = replace(
                    shape, description=f"{called}{shape.description}".strip()
                )
        either = " or ".join(dict.fromkeys(" + ".join(need) for need in needs if need))
        words = f"Needs {either}." if any(need != always for need in needs) and all(needs) else ""
        if kinds := _kinds(_mapping(schema.get("additionalProperties"))):
            words = f"{words} Takes any keys, with {kinds[0]} values.".lstrip()
        needed = tuple(name for name in required if name in properties)
        return _Shape("object", shortened(words, _NOTE_CHARS), properties, needed)

    def _described(self, shape: _Shape, schema: Json) -> _Shape:
        notes = {key: schema[key] for key in _IN_WORDS if schema.get(key) is not None}
        if (values := _values(schema)) and not _choices(schema):
            notes["one of"] = values[:_MOST_CHOICES]
        listed = "; ".join(
            f"{key}: {shortened(json.dumps(value, ensure_ascii=False), _NOTE_CHARS)}"
            for key, value in notes.items()
        )
        own = schema.get("description")
        chars = DESCRIPTION_CHARS // 2 if self._depth > 2 else _NOTE_CHARS // 2
        parts = [shortened(own, chars) if isinstance(own, str) else "", shape.description]
        text = " ".join(filter(None, [*parts, listed and f"({listed})"]))
        return replace(shape, description=shortened(text, DESCRIPTION_CHARS - 2 * _NOTE_CHARS))

    def _flat(self, given: object, refs: frozenset[str]) -> tuple[Json, frozenset[str]]:
        """With `$ref` and `allOf` merged in, and the references that led here."""
        if next(self._steps) > _MOST_STEPS:
            raise _TooLarge
        schema = {"type": given} if isinstance(given, str) else _mapping(given)
        parts = [self._flat(part, refs) for part in _list(schema.get("allOf"))]
        if isinstance(ref := schema.get("$ref"), str):
            target = self._target(ref)
            if ref in refs:
                kinds = _kinds(_mapping(target)) or ["object"]
                parts.append(({"type": kinds, _RECURS: True}, refs))
            else:
                parts.append(self._flat(target, refs | {ref}))
        merged: Json = {}
        for part in (*(part for part, _ in parts), schema):
            properties = dict(_mapping(merged.get("properties")))
            for name, more in _mapping(part.get("properties")).items():
                properties[name] = (
                    {"allOf": [properties[name], more]} if name in properties else more
                )
            required = [*_required(merged), *_required(part)]
            merged |= part | {"properties": properties, "required": required}
        merged.pop("allOf", None)
        merged.pop("$ref", None)
        return merged, refs.union(*(inner for _, inner in parts))

    def _target(self, ref: str) -> object:
        """What `ref` points at, or None (any value) if that is outside this schema. No fetching."""
        target: Any = self._root if ref == "#" or ref.startswith("#/") else None
        for step in unquote(ref).split("/")[1:]:
            children = dict(zip(map(str, count()), _list(target), strict=False)) or _mapping(target)
            target = children.get(step.replace("~1", "/").replace("~0", "~"))
        return target


def _union(shapes: list[_Shape]) -> _Shape:
    """The union of the shapes, without null, which Gemini and Ollama have refused as a type."""
    variants: list[_Shape] = []
    flat = [variant for shape in shapes for variant in shape.variants or [shape]]
    for shape in flat:
        if shape.choices and variants and variants[-1].choices:
            last = variants.pop()
            words = " ".join(dict.fromkeys(filter(None, [last.description, shape.description])))
            choices = tuple(dict.fromkeys(last.choices + shape.choices))
            shape = replace(last, choices=choices, description=shortened(words, _NOTE_CHARS))
        if shape.kind != "null" and shape not in variants:
            variants.append(shape)
    if len(variants) > 1:
        words = next((shape.description for shape in shapes if shape.variants), "")
        return _Shape(description=words, variants=tuple(variants))
    return variants[0] if variants else _Shape("null")


def _kinds(schema: Json) -> list[str]:
    """As declared, or else as the other keywords imply."""
    given = schema.get("type")
    names = [name.lower() for name in _list(given) or [given] if isinstance(name, str)]
    kinds = ["array" if name.endswith("[]") else _TYPES.get(name) for name in names]
    if not any(kinds):
        kinds = [_TYPES.get(type(value).__name__.lower()) for value in _values(schema)]
        kinds += ["object"] if schema.get("properties") else []
        kinds += ["array"] if "items" in schema or "prefixItems" in schema else []
    return [*dict.fromkeys(filter(None, kinds))]


def _values(schema: Json) -> list[Any]:
    return [schema["const"]] if "const" in schema else _list(schema.get("enum"))


def _choices(schema: Json) -> tuple[str, ...]:
    """Gemini takes only an `enum` of strings, and no empty one."""
    values = [value for value in _values(schema) if value is not None]
    fits = all(isinstance(value, str) and value == well_formed(value) != "" for value in values)
    return tuple(dict.fromkeys(values)) if fits and len(values) <= _MOST_CHOICES else ()


def _required(schema: Json) -> list[str]:
    """Draft 3, which many servers still write, has `required: true` on the property itself."""
    properties = _mapping(schema.get("properties")).items()
    marked = [name for name, part in properties if _mapping(part).get("required") is True]
    return [*dict.fromkeys(n for n in _list(schema.get("required")) + marked if isinstance(n, str))]


def _alternatives(schema: Json) -> list[Any]:
    return _list(schema.get("anyOf")) or _list(schema.get("oneOf"))


def _is_bound(value: object) -> bool:
    """Not the largest integer of some language, which says nothing and costs a long grammar."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**31


def _mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
