"""Making an image fit for every provider, whether a person or a tool sent it."""

from contextlib import suppress

from bot.media.isolation import IsolatedConverter
from runtime.errors import Unreadable
from runtime.media import formats
from runtime.media.images import SMALL_IMAGE, needs_converting

_TOOL_IMAGE_SECONDS = 15.0  # it counts toward the call's own time limit


async def fitted(
    data: bytes, kind: str, most_bytes: int, isolation: IsolatedConverter, seconds: float
) -> tuple[bytes, str]:
    """The image and its format: as it is, or as a small JPEG. Raises `Unreadable`."""
    if needs_converting(data, kind, most_bytes):
        return await isolation.run("image", data, seconds, most_bytes=SMALL_IMAGE), "jpeg"
    return data, kind


async def fit_tool_image(isolation: IsolatedConverter, data: bytes) -> bytes:
    """An image that cannot be converted stays as it is; the tool result's limits then apply."""
    if (kind := formats.sniff(data)) in (*formats.IMAGES, *formats.OTHER_IMAGES):
        with suppress(Unreadable):
            data, _ = await fitted(data, kind, SMALL_IMAGE, isolation, _TOOL_IMAGE_SECONDS)
    return data
