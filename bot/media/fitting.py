"""Making an image fit for every provider, whether a person or a tool sent it."""

from contextlib import suppress

from bot.media.isolation import IsolatedConverter
from runtime.errors import Unreadable
from runtime.media import formats
from runtime.media.isolation import can_run

_LONGEST_SIDE = 8000  # pixels; Anthropic's limit, which is the lowest
_SMALL_IMAGE = 1_000_000  # a larger one is worth shrinking: it goes out again with every call
_TOOL_IMAGE_SECONDS = 15.0  # it counts toward the call's own time limit


async def fitted(
    data: bytes, kind: str, most_bytes: int, isolation: IsolatedConverter, seconds: float
) -> tuple[bytes, str]:
    """The image and its format: as it is, or as a small JPEG. Raises `Unreadable`."""
    unfit = (
        kind not in formats.IMAGES
        or len(data) > most_bytes
        or (kind == "png" and formats.longest_png_side(data) > _LONGEST_SIDE)
    )
    # Ollama refuses a GIF, and the providers that take one see only its first frame.
    better_as_jpeg = kind == "gif" or len(data) > _SMALL_IMAGE
    if unfit or (better_as_jpeg and can_run("image")):
        return await isolation.run("image", data, seconds, most_bytes=_SMALL_IMAGE), "jpeg"
    return data, kind


async def fit_tool_image(isolation: IsolatedConverter, data: bytes) -> bytes:
    """An image that cannot be converted stays as it is; the tool result's limits then apply."""
    if (kind := formats.sniff(data)) in (*formats.IMAGES, *formats.OTHER_IMAGES):
        with suppress(Unreadable):
            data, _ = await fitted(data, kind, _SMALL_IMAGE, isolation, _TOOL_IMAGE_SECONDS)
    return data
