"""docs/configuration.md against the settings models."""

import json
import re
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from bot.config.keys import all_keys
from bot.config.settings import Settings
from runtime.system.section import Duration, Section

PAGE = Path(__file__).parents[3] / "docs" / "configuration.md"
TOP = "Top level"
WORDS = {
    "bool": "boolean",
    "int": "integer",
    "float": "number",
    "str": "text",
    "SecretStr": "secret",
    "Path": "path",
    "ZoneInfo": "time zone",
    "datetime": "date and time",
    "Any": "any value",
}
VALIDATORS = {"_duration": "duration", "_url": "URL", "_websocket_url": "URL"}


def bare(annotation, metadata=()):
    """The type without `Annotated` and `| None`, and the metadata that it had."""
    if get_origin(annotation) is Annotated:
        return bare(annotation.__origin__, (*metadata, *annotation.__metadata__))
    members = [member for member in get_args(annotation) if member is not NoneType]
    if get_origin(annotation) in (Union, UnionType) and len(members) == 1:
        return bare(members[0], metadata)
    return annotation, metadata


def type_of(annotation, metadata=()):
    annotation, metadata = bare(annotation, metadata)
    origin, arguments = get_origin(annotation), get_args(annotation)
    for item in metadata:
        if word := VALIDATORS.get(getattr(getattr(item, "func", None), "__name__", "")):
            return word
    if origin is Literal:
        return ", ".join(f"`{json.dumps(value)}`" for value in arguments)
    if origin in (Union, UnionType):
        return " or ".join(type_of(member) for member in arguments if member is not NoneType)
    if origin in (tuple, frozenset, list):
        return f"list of {type_of(arguments[0])}"
    if origin is dict:
        return f"table of {type_of(arguments[1])}"
    return WORDS.get(annotation.__name__, annotation.__name__)


def default_of(field, kind):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value is None or value == "":
        return "unset"
    if kind == "duration":
        size, unit = next(u for u in ((3600, "h"), (60, "m"), (1, "s")) if value % u[0] == 0)
        value = f"{value / size:g}{unit}"
    return f"`{json.dumps(sorted(value) if isinstance(value, frozenset) else value, default=str)}`"


def is_table(annotation):
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def modelled(model, path="", heading=TOP):
    """Each key as its table's heading, its name, its type and its default."""
    for key, field in model.model_fields.items():
        annotation = bare(field.annotation)[0]
        origin, arguments = get_origin(annotation), get_args(annotation)
        if is_table(annotation):
            yield from modelled(annotation, f"{path}{key}.", f"`[{path}{key}]`")
        elif origin is dict and is_table(arguments[1]):
            yield from modelled(arguments[1], f"{path}{key}.<name>.", f"`[{path}{key}.<name>]`")
        elif origin is tuple and is_table(arguments[0]):
            yield from modelled(arguments[0], f"{path}{key}.", f"`[[{path}{key}]]`")
        else:
            kind = type_of(field.annotation, field.metadata)
            yield heading, f"`{key}`", kind, default_of(field, kind)


def documented(page):
    heading = None
    for line in page.splitlines():
        if line.startswith("#"):
            heading = line.lstrip("# ")
        elif line.startswith("| `"):
            *cells, meaning = (cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1])
            if meaning.strip("."):
                yield heading, *cells


def corrections(model, page):
    wanted, present = list(modelled(model)), list(documented(page))
    for row in wanted:
        if row not in present:
            yield f"Under ### {row[0]}, add with its meaning: | {' | '.join(row[1:])} | ... |"
    for place, row in enumerate(present):
        if row not in wanted or row in present[:place]:
            yield f"Under ### {row[0]}, remove: | {' | '.join(row[1:])} |"


def test_the_reference_has_the_keys_types_and_defaults_of_the_models():
    needed = "\n".join(corrections(Settings, PAGE.read_text()))
    assert not needed, f"docs/configuration.md differs from the settings models:\n{needed}"


def test_the_walk_finds_every_key_that_the_loader_takes():
    walked = {
        f"{heading.strip('`[]')}.{key.strip('`')}".removeprefix(f"{TOP}.") + suffix
        for heading, key, kind, _ in modelled(Settings)
        for suffix in (("", "_file") if "secret" in kind else ("",))
    }
    assert walked >= set(all_keys(Settings))


def test_each_kind_of_difference_is_named_with_its_row():
    class Sample(Section):
        wait: Duration = 120.0
        size: int = 1
        on: bool = True
        name: str

    page = f"""### {TOP}
| `wait` | duration | `"1m"` | A changed default |
| `size` | text | `1` | A changed type |
| `on` | boolean | `true` | Right |
| `name` | text | required | ... |
| `gone` | text | unset | No longer a key |"""
    assert [line.partition(", ")[2] for line in corrections(Sample, page)] == [
        'add with its meaning: | `wait` | duration | `"2m"` | ... |',
        "add with its meaning: | `size` | integer | `1` | ... |",
        "add with its meaning: | `name` | text | required | ... |",
        'remove: | `wait` | duration | `"1m"` |',
        "remove: | `size` | text | `1` |",
        "remove: | `gone` | text | unset |",
    ]
