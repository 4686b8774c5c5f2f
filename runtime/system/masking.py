"""Taking secrets out of a text before it reaches a log, a chat or a model."""

import json
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial

SHORTEST_SECRET = 6  # a shorter key is a local server's placeholder; masking it garbles the text

_LIKE_A_SECRET = r"\bsk-[\w-]{8,}|\b\d+:(?=[\w-]*[A-Za-z])[\w-]{12,}|[\w.-]{40,}"


def mask(
    text: str, secrets: Iterable[str], marker: str = "[secret]", *, shortest: int = SHORTEST_SECRET
) -> str:
    """Replace each secret as it is, and as JSON, `repr` or a URL escapes it, once or twice."""
    return masker(secrets, marker, shortest=shortest)(text)


def masker(
    secrets: Iterable[str], marker: str = "[secret]", *, shortest: int = SHORTEST_SECRET
) -> Callable[[str], str]:
    """`mask`, for many texts."""
    long_enough = frozenset(secret for secret in secrets if len(secret) >= shortest)
    return partial(_pattern(long_enough).sub, lambda _: marker) if long_enough else str


def mask_lookalikes(key: str) -> str:
    """For when no secret is known yet: a token is easily pasted in the place of a setting's key."""
    return re.sub(_LIKE_A_SECRET, "<hidden>", key[:200])


@lru_cache(maxsize=64)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    longest_first = sorted(secrets, key=len, reverse=True)  # one secret may start with another
    return re.compile("|".join("".join(map(_spellings, secret)) for secret in longest_first))


def _spellings(character: str) -> str:
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    escapes = [in_url, rf"\\{{1,2}}u{ord(character):04x}"]
    if not " " <= character <= "\uffff":  # JSON has \n, \t and surrogate pairs for these
        escapes.append(json.dumps(character)[1:-1].replace("\\", r"\\{1,2}"))
    return rf"(?:\\{{0,3}}{re.escape(character)}|(?i:{'|'.join(escapes)}))"
