"""Which images can go to every provider as they are."""

import base64

from runtime.media import formats
from runtime.media.isolation import can_run
from runtime.messages import Image

SMALL_IMAGE = 1_000_000  # a larger one is worth shrinking: it goes out again with every call
LARGEST_IMAGE = 3_750_000  # Anthropic's 5 MB as base64, which is the lowest limit
_LONGEST_SIDE = 8000  # pixels; Anthropic's limit, which is the lowest


def needs_converting(data: bytes, kind: str, most_bytes: int) -> bool:
    """Whether the child's `image` job should make a JPEG of it."""
    unfit = (
        kind not in formats.IMAGES
        or len(data) > most_bytes
        or (kind == "png" and formats.longest_png_side(data) > _LONGEST_SIDE)
    )
    # Ollama refuses a GIF, and the providers that take one see only its first frame.
    better_as_jpeg = kind == "gif" or len(data) > SMALL_IMAGE
    return unfit or (better_as_jpeg and can_run("image"))


def image_of(data: bytes, kind: str) -> Image:
    return Image(f"image/{kind}", base64.b64encode(data).decode())
