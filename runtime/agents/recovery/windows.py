"""Finding a context window that the server does not report.

Without the real window the budget is too large, and no compaction would ever be due.
"""

from collections.abc import Awaitable, Callable

from runtime.agents.model import Model
from runtime.agents.recovery.probes import harmless
from runtime.providers.base import Completion, Fault, ProviderError, Request

Probe = Callable[[Request], Awaitable[Completion | ProviderError]]

SMALLEST_WINDOW = 2000  # estimated tokens; no server's window is smaller
SHORTFALL = 0.7  # of the estimate; a lower count may mean that input was dropped


async def note_cured_by_trim(model: Model, refused: Request, scale: float, probe: Probe) -> None:
    """Learn the window from refusals that a trim fixed.

    The first time, the trimmed text may have been the cause. From the second time on, a probe of
    filler of the same size shows whether the size was.
    """
    if refused.tokens < model.largest_accepted * 9 // 10:
        return
    model.cured_by_trims += 1
    if model.cured_by_trims < 2:
        return
    size = int(refused.tokens * scale)
    # Filler has fewer real tokens than estimated.
    result = await probe(harmless(refused, size * 5 // 4))
    if isinstance(result, Completion):
        model.largest_accepted = size * 5 // 4
    elif result.policy:  # the probe was not refused for its size
        return
    elif result.fault in (Fault.REJECTED, Fault.OVERFLOW) or result.status == 500:
        await model.learn(window=size * 9 // 10)


async def note_answer(model: Model, request: Request, answer: Completion, probe: Probe) -> None:
    """Learn the window of a server that silently drops input, from the tokens that it counted.

    A low count may only mean an efficient tokenizer. But if a probe of twice the size counts hardly
    more, the count is the window.
    """
    size, counted = request.tokens, answer.usage.input_tokens
    if size <= model.largest_accepted:
        return
    model.largest_accepted = size
    if size < SMALLEST_WINDOW or model.drops_input or not model.info.may_drop_input:
        return
    for _ in range(2):
        if not 0 < counted < SHORTFALL * size:
            return
        # Set before the probe, or other chats would probe too.
        model.largest_accepted = size = 2 * size
        result = await probe(harmless(request, size))
        before, counted = counted, result.usage.input_tokens if result.usage else 0
        if 0 < counted < before * 3 // 2:
            await model.learn(window=max(before, counted))
            return
