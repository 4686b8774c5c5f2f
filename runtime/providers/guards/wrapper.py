"""What the providers that wrap another one share."""

from collections.abc import Sequence
from dataclasses import replace

from runtime.context.history import MessageHistory
from runtime.messages import Entry
from runtime.providers.base import Completion, ModelInfo, Provider, Request


class Wrapper:
    """A provider that passes every call to `inner`. Each guard overrides what it changes."""

    def __init__(self, inner: Provider) -> None:
        self._inner = inner

    async def start(self) -> ModelInfo:
        return await self._inner.start()

    async def complete(self, request: Request) -> Completion:
        return await self._inner.complete(request)

    async def close(self) -> None:
        await self._inner.close()


def with_messages(request: Request, messages: Sequence[Entry | None]) -> Request:
    """The request over a copy of its history, with the cached prefix ending where it did.

    `messages` stand one for one in place of `to_model_messages()`; `None` leaves one out.
    """
    system, *rest = messages
    history = MessageHistory(system.content if system else "")
    cached = request.history.cache_stats().cached_messages
    for position, entry in enumerate(rest, 2):  # the system prompt is the first
        if entry:
            history.add(entry)
        if position == cached:
            history.set_cache_miss()  # only to mark the messages so far as sent
    return replace(request, history=history)
