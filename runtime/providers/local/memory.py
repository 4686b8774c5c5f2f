"""How much memory llama.cpp may take for a model's context, given the size of the model."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from runtime.providers.local.protocol import SLOTS

WINDOW = 8192
_NEGLIGIBLE_BYTES = 512 * 2**20
_Q8_BLOCK, _Q8_BLOCK_BYTES = 32, 34
# GGUF's value types, by their numbers.
_STRING, _ARRAY = 8, 9
_NUMBERS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))


@dataclass(frozen=True, slots=True)
class Shape:
    """What the size of a model's key-value cache depends on."""

    layers: int
    cached_heads: int
    head_size: int


@dataclass(frozen=True, slots=True)
class Layout:
    """The caches that the model's process sets up."""

    window: int
    slots: int = SLOTS
    eight_bit: bool = False  # the key-value cache; otherwise it has 16 bits
    prompt_cache_mib: int = 1024  # for the prompts of chats that have no slot


def choose_layout(shape: Shape | None, file_bytes: int, window: int | None) -> Layout:
    """A `window` that the admin configured is always kept."""
    whole = window or WINDOW
    if shape is None:
        return Layout(whole)
    values = SLOTS * whole * shape.layers * shape.cached_heads * shape.head_size * 2  # K and V
    if values * 2 <= _NEGLIGIBLE_BYTES:
        return Layout(whole)
    eight_bit = shape.head_size % _Q8_BLOCK == 0  # llama.cpp refuses any other
    cache_bytes = values * _Q8_BLOCK_BYTES // _Q8_BLOCK if eight_bit else values * 2
    if cache_bytes <= max(_NEGLIGIBLE_BYTES, file_bytes * 2 // 3):
        return Layout(whole, eight_bit=eight_bit)
    return Layout(window or WINDOW // 2, slots=1, eight_bit=eight_bit, prompt_cache_mib=256)


def read_shape(path: Path) -> Shape | None:
    """None if the header does not say; llama.cpp reports a damaged file when it loads it."""
    try:
        with path.open("rb") as file:
            fields = _model_fields(file)
        heads = fields["attention.head_count"]
        return Shape(
            fields["block_count"],
            fields.get("attention.head_count_kv", heads),
            fields.get("attention.key_length") or fields["embedding_length"] // heads,
        )
    except (KeyError, ValueError, OverflowError, ZeroDivisionError, OSError, struct.error):
        return None


def _model_fields(file: BinaryIO) -> dict[str, int]:
    """The numbers before the vocabulary, without the architecture's name in their keys.

    `gguf.GGUFReader` would parse the vocabulary too, which takes many seconds at every start.
    """
    magic, _version, _tensors, count = struct.unpack("<4sIQQ", file.read(24))
    fields: dict[str, int] = {}
    for _ in range(count if magic == b"GGUF" else 0):
        scope, _, key = file.read(min(_number(file, "Q"), 2**16)).decode().partition(".")
        if scope == "tokenizer":
            break
        kind = _number(file, "I")
        if kind in _NUMBERS:
            fields[key] = _number(file, _NUMBERS[kind])
        else:
            _skip(file, kind)
            fields[key] = 0  # such as a head count for each layer, which is not sized here
    return fields


def _skip(file: BinaryIO, kind: int) -> None:
    if kind == _STRING:
        file.seek(_number(file, "Q"), 1)
    elif kind == _ARRAY:
        kind = _number(file, "I")
        for _ in range(_number(file, "Q")):
            _skip(file, kind)
    else:
        _number(file, _NUMBERS[kind])


def _number(file: BinaryIO, code: str) -> int:
    number: int = struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]
    return number
