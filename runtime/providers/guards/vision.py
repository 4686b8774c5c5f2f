"""Puts a marker in place of the images that a model cannot take."""

import logging
import re
from dataclasses import replace

from runtime.messages import Entry
from runtime.providers.base import Completion, Fault, ModelInfo, Provider, ProviderError, Request
from runtime.providers.guards.wrapper import Wrapper, with_messages

log = logging.getLogger(__name__)

MARKER = "[An image was attached here, but you cannot see it. Say so; do not guess.]\n"

_NAMES_IMAGES = {
    Fault.REJECTED: re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE),
    Fault.UNAVAILABLE: re.compile("image input", re.IGNORECASE),  # llama.cpp and Ollama say 500
}


class ImageGuard(Wrapper):
    """Hides images from a model without vision, and retries without them after a refusal.

    A refusal may be about the model or about one bad file, and servers word both freely. So only
    the refused request's images stay hidden: one chat's bad file must not hide other chats' images.
    """

    def __init__(self, inner: Provider, *, vision: bool) -> None:
        super().__init__(inner)
        self._vision = vision
        self._refused: set[int] = set()  # hashes, so as not to keep the images alive

    async def start(self) -> ModelInfo:
        info = await self._inner.start()
        self._vision = self._vision and info.vision
        return replace(info, vision=self._vision)

    async def complete(self, request: Request) -> Completion:
        messages = request.history.to_model_messages()
        images = {hash(image) for entry in messages for image in entry.images}
        hidden = images & self._refused if self._vision else images
        try:
            return await self._inner.complete(_hiding(request, hidden))
        except ProviderError as error:
            pattern = _NAMES_IMAGES.get(error.fault)
            if hidden == images or error.policy or not (pattern and pattern.search(str(error))):
                raise
            log.warning("Asking without images; set vision = false if this recurs: %s", error)
        answer = await self._inner.complete(_hiding(request, images))
        self._refused |= images
        return answer


def _hiding(request: Request, hidden: set[int]) -> Request:
    if not hidden:
        return request
    return with_messages(request, [_hide(e, hidden) for e in request.history.to_model_messages()])


def _hide(entry: Entry, hidden: set[int]) -> Entry:
    kept = tuple(image for image in entry.images if hash(image) not in hidden)
    markers = MARKER * (len(entry.images) - len(kept))
    return replace(entry, images=kept, preamble=entry.preamble + markers) if markers else entry
