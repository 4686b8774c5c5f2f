"""Stored reasoning that a server no longer accepts would fail every later call of its chat."""

import logging
import re
from dataclasses import replace

from runtime.providers.base import Completion, ProviderError, Request
from runtime.providers.guards.wrapper import Wrapper, with_messages

log = logging.getLogger(__name__)

_STALE = re.compile(
    "bound to a different conversation|Invalid `signature` in `thinking`"
    "|invalid_encrypted_content|without its required (?:following|'reasoning') item"
    "|Items are not persisted"
)


class ReasoningGuard(Wrapper):
    """Repeats a call without the history's stored reasoning, if the server refuses it."""

    async def complete(self, request: Request) -> Completion:
        try:
            answer = await self._inner.complete(request)
        except ProviderError as error:
            messages = request.history.to_model_messages()
            if not (_STALE.search(str(error)) and any(entry.reasoning for entry in messages)):
                raise
            log.warning("Earlier reasoning was refused; asking without it: %s", error)
            bare = [replace(e, reasoning=None) if e.reasoning else e for e in messages]
            answer = await self._inner.complete(with_messages(request, bare))
            return replace(_unsigned(answer), stale_reasoning=True)
        return _unsigned(answer) if request.instruction else answer


def _unsigned(answer: Completion) -> Completion:
    """Drop signed reasoning: it covers the request as sent, which the history will not repeat."""
    bound = answer.reasoning and answer.reasoning.bound
    return replace(answer, reasoning=None) if bound else answer
