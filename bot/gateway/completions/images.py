"""A request's images, made fit for every provider."""

import base64
from collections.abc import Sequence

from bot.gateway.completions.errors import invalid
from bot.gateway.completions.request import Said
from bot.media.fitting import fitted
from bot.media.isolation import IsolatedConverter
from runtime.context.images import MAX_IMAGE_BYTES, MAX_IMAGES
from runtime.errors import Unreadable
from runtime.media import formats
from runtime.media.images import LARGEST_IMAGE, image_of
from runtime.messages import Entry, Image, Kind

LEFT_OUT = "[An image was attached here. It is no longer shown.]\n"


async def entries_of(messages: Sequence[Said], seconds: float) -> list[Entry]:
    """The messages with their images. Past `MAX_IMAGES`, a note stands for each older one.

    `seconds` is the time for converting one. Raises `ApiError`.
    """
    if len(messages[-1].images) > MAX_IMAGES:
        raise invalid("messages", f"The newest message has more than {MAX_IMAGES} images.")
    shown = dict([image for said in messages for image in said.images][-MAX_IMAGES:])
    most_bytes = min(LARGEST_IMAGE, MAX_IMAGE_BYTES * 3 // 4 // max(1, len(shown)))
    opened = {place: await _opened(place, url, most_bytes, seconds) for place, url in shown.items()}
    entries = []
    for said in messages:
        images = tuple(opened[place] for place, _ in said.images if place in opened)
        notes = LEFT_OUT * (len(said.images) - len(images))
        entries.append(Entry(Kind(said.role), said.text, images=images, preamble=notes))
    return entries


async def _opened(place: str, url: str, most_bytes: int, seconds: float) -> Image:
    head, _, encoded = url.strip().partition(",")
    if not (head.lower().startswith("data:") and head.lower().endswith(";base64")):
        reason = "Send the image itself, as data:image/png;base64,... No address is fetched."
        raise invalid(place, reason, "invalid_image_url")
    try:
        data = base64.urlsafe_b64decode(encoded + "==")  # either alphabet, padded or not
    except ValueError:
        raise invalid(place, "The image is not valid base64.", "invalid_base64") from None
    if (kind := formats.sniff(data)) not in (*formats.IMAGES, *formats.OTHER_IMAGES):
        raise invalid(place, "This is no image in a known format.", "invalid_image_format")
    try:
        return image_of(*await fitted(data, kind, most_bytes, IsolatedConverter(), seconds))
    except Unreadable as cause:
        raise invalid(place, f"The image was not opened: {cause}", "invalid_image") from None
