"""`[embeddings]`: whether the model loads, and answers in time."""

from collections.abc import AsyncIterator

from bot.checks import CheckFailed, Finding, ok
from runtime.providers.embeddings import EmbeddingModel
from runtime.providers.embeddings.settings import EmbeddingSettings
from runtime.search.vectors import EmbeddingError
from runtime.system.clock import Clock


async def check(keys: EmbeddingSettings, clock: Clock) -> AsyncIterator[Finding]:
    """The first check of a local model downloads it."""
    model = EmbeddingModel(keys, clock)
    try:
        await model.check()
    except EmbeddingError as error:
        remedy = "Check [embeddings]. Until then, searches go by words alone."
        raise CheckFailed(f"{keys.model_name} cannot be used: {error}", remedy) from None
    finally:
        await model.close()
    yield ok(f"{keys.model_name} answers.")
