"""Reading what can be read of a message that a client library cannot parse whole."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def salvaged(
    core: Mapping[str, Any], raw: Mapping[str, Any], parse: Callable[[dict[str, Any]], T]
) -> T:
    """Parse `core`, which says who wrote where, with each field of `raw` that does not break it.

    Raises what `parse` raises if the core itself is unreadable: then there is nobody to tell.
    """
    fields = dict(core)
    result = parse(fields)
    # String fields go first: of two fields that break only together, the later is left out.
    for name, value in sorted(raw.items(), key=lambda field: not isinstance(field[1], str)):
        try:
            result = parse(fields | {name: value})
        except Exception:  # neither library has an error type for a payload of the wrong shape
            continue
        fields[name] = value
    return result
