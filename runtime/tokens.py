"""The one token estimator."""

import math

BYTES_PER_TOKEN = 4
MESSAGE_OVERHEAD = 4
IMAGE_TOKENS = 1000


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but UTF-8 cannot."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def estimate_tokens(*parts: str) -> int:
    """The size of one message made of these parts."""
    return math.ceil(sum(map(byte_length, parts)) / BYTES_PER_TOKEN) + MESSAGE_OVERHEAD


def calibrate(reported: int, estimated: int) -> float:
    """The factor to scale estimates by, given what a provider counted for one request.

    Ids and emoji cost up to three times the estimate. The factor never goes below 1, because a
    low count can mean that the server dropped input.
    """
    return min(4.0, max(1.0, reported / estimated))
