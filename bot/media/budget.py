"""How one message's attachments share the room in its chat's view."""

from collections.abc import Sequence
from dataclasses import dataclass

from runtime.context.images import MAX_IMAGE_BYTES, MAX_IMAGES
from runtime.context.view import quote
from runtime.media.images import LARGEST_IMAGE
from runtime.messages import Attachment, Media
from runtime.tokens import BYTES_PER_TOKEN, IMAGE_TOKENS


@dataclass(frozen=True, slots=True)
class AttachmentBudget:
    """How many images a message may have, and the size that each of its attachments may take."""

    images: int
    image_bytes: int
    transcript_tokens: int
    excerpt_tokens: int


def share_out(
    attachments: Sequence[Attachment], tokens: int, excerpt_tokens: int
) -> AttachmentBudget:
    """Photos come first, and the other files get equal parts of the `tokens` that are left."""
    tokens = max(0, tokens)
    images = max(1, min(MAX_IMAGES, tokens // IMAGE_TOKENS))
    # At least one, since what was sent as a photo may turn out to be something else.
    others = max(1, sum(item.kind is not Media.PHOTO for item in attachments))
    photos = min(len(attachments) - others, images)
    each = max(0, tokens - photos * IMAGE_TOKENS) // others
    all_image_bytes = MAX_IMAGE_BYTES * 3 // 4  # before base64
    return AttachmentBudget(
        images=images,
        image_bytes=min(LARGEST_IMAGE, all_image_bytes // min(len(attachments), images)),
        transcript_tokens=each,
        excerpt_tokens=min(each, excerpt_tokens // others),
    )


def excerpt(text: str, tokens: int) -> str:
    """The start of the text, as much as fits once it is quoted."""
    room = tokens * BYTES_PER_TOKEN
    start = text[:room]
    while start and (size := len(quote(start).encode())) > room:
        start = start[: len(start) * room // size]
    return start
