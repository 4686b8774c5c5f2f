"""Checking imported images: an image that a provider rejects would fail every later turn."""

import base64
import re
from collections.abc import Mapping

from runtime.messages import Image

MAX_IMAGE_CHARS = 5_000_000  # of base64

_SIGNATURES: Mapping[str, bytes] = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def image_fault(image: Image) -> str | None:
    if image.media_type not in _SIGNATURES:
        return f"media_type should be one of {', '.join(_SIGNATURES)}"
    return "data is not base64" if _decoded(image.data) is None else None


def image_from_url(url: str) -> Image:
    """Raises ValueError with the reason. The type goes by the bytes, as logs often mislabel it."""
    label, _, data = url.partition(",")
    if not label.lower().startswith("data:"):
        raise ValueError("is a link, which is not fetched")
    data = "".join(data.split())
    if len(data) > MAX_IMAGE_CHARS:
        raise ValueError(f"is over {MAX_IMAGE_CHARS:,} characters of base64")
    content = _decoded(data) or b""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return Image(media_type, data)
    raise ValueError("is not a JPEG, PNG, GIF or WebP in base64")


def _decoded(data: str) -> bytes | None:
    try:
        return base64.b64decode(data, validate=True)
    except ValueError:
        return None
