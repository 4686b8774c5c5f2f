"""Finding a window that the server does not name. Without it, no summary would ever be due."""

from collections.abc import Awaitable, Callable

from runtime.agents.model import Model
from runtime.agents.recovery.probes import harmless
from runtime.providers.base import Completion, Fault, ProviderError, Request

Probe = Callable[[Request], Awaitable[Completion | ProviderError]]

SMALLEST_DOUBTED = 2000  # estimated tokens; no server's window is smaller
SHORTFALL = 0.7  # of the estimate; a lower count may mean that input was dropped


async def note_cured_by_trim(model: Model, refused: Request, scale: float, probe: Probe) -> None:
    """Once it may have been the text. The second time, filler of that size settles it."""
    if refused.tokens < model.largest_taken * 9 // 10:
        return
    model.cured_by_trims += 1
    if model.cured_by_trims < 2:
        return
    size = int(refused.tokens * scale)
    result = await probe(harmless(refused, size * 5 // 4))  # filler is cheap in tokens
    if isinstance(result, Completion):
        model.largest_taken = size * 5 // 4
    elif result.policy:  # it was not for its size
        return
    elif result.fault in (Fault.REJECTED, Fault.OVERFLOW) or result.status == 500:
        await model.learn(window=size * 9 // 10)


async def note_answer(model: Model, request: Request, answer: Completion, probe: Probe) -> None:
    """A low count can be the tokenizer's doing. If twice the size counts no more, it is a cap."""
    size, counted = request.tokens, answer.usage.input_tokens
    if size <= model.largest_taken:
        return
    model.largest_taken = size
    if size < SMALLEST_DOUBTED or model.drops_input or not model.info.may_drop_input:
        return
    for _ in range(2):
        if not 0 < counted < SHORTFALL * size:
            return
        model.largest_taken = size = 2 * size  # first, so that no other chat probes too
        result = await probe(harmless(request, size))
        before, counted = counted, result.usage.input_tokens if result.usage else 0
        if 0 < counted < before * 3 // 2:
            await model.learn(window=max(before, counted))
            return
