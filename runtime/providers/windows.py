"""What a model's name tells, for when neither the settings nor the server do."""

import re

# The first matching prefix wins. A figure is the least that its family takes as input.
_KNOWN = (
    ("claude-", 200_000),
    ("gpt-3.5-turbo", 16_385),
    ("gpt-4-turbo", 128_000),
    ("gpt-4o", 128_000),
    ("gpt-4.1", 1_000_000),
    ("gpt-5", 272_000),
    ("o3", 200_000),
    ("o4-mini", 200_000),
)


def known_window(model: str) -> int | None:
    name = model.lower().rpartition("/")[2]  # routers write `vendor/model`
    if name.startswith("gpt-5") and "-chat" in name:
        return 128_000
    return next((window for prefix, window in _KNOWN if name.startswith(prefix)), None)


def named_parameters(model: str) -> int | None:
    """The size in a name such as `llama3.2:1b` or `SmolLM2-135M`. `A3B` and `8x7B` give None."""
    name = model.lower().rpartition("/")[2]
    if size := re.search(r"(?<![a-z0-9.])(?:(\d{1,4}(?:\.\d+)?)b|(\d{2,3})m)(?![a-z0-9])", name):
        return round(float(size[1]) * 1e9) if size[1] else int(size[2]) * 10**6
    return None
