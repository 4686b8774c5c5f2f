"""The windows of well-known models, for when neither the settings nor the server give one."""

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
