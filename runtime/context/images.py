"""Letting old images leave the view."""

from dataclasses import replace

from runtime.context.limits import Limits
from runtime.context.parts import without_images
from runtime.context.step import Step, shortened
from runtime.context.view import View, split_turns
from runtime.events import ImagesDropped

MAX_IMAGES = 10
MAX_IMAGE_BYTES = 16_000_000  # as base64; half of the 32 MB that Anthropic takes in a request


def drop_old_images(view: View, limits: Limits) -> Step:
    """Past either limit, drop images down to half of both, so that the prefix changes rarely.

    The newest turn keeps its images.
    """
    sizes = [len(image.data) for entry in view.entries for image in entry.images]
    if len(sizes) <= MAX_IMAGES and sum(sizes) <= MAX_IMAGE_BYTES:
        return view, []
    entries, record = list(view.entries), view.record
    for place, entry in enumerate(entries[: -len(split_turns(entries)[-1])]):
        if entry.images and (len(sizes) > MAX_IMAGES // 2 or sum(sizes) > MAX_IMAGE_BYTES // 2):
            del sizes[: len(entry.images)]
            entries[place], record = without_images(entry), replace(record, images_after=entry.id)
    return shortened(replace(view, record=record), entries, limits, ImagesDropped)
