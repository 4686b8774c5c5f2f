"""What the providers that call a configured server share."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from runtime.providers.base import ModelInfo
from runtime.providers.list_prices import listed_window
from runtime.providers.settings import ProviderSettings
from runtime.providers.windows import known_window, named_parameters
from runtime.providers.wire.endpoint import Endpoint

# On a CPU, reading a whole window or waiting for a free slot takes minutes.
SLOW_STALL_TIMEOUT = 1800.0
SLOW_SUMMARY_TIMEOUT = 900.0


class RemoteProvider(ABC):
    """The base of the HTTP providers: it owns the `Endpoint` and works out the `ModelInfo`."""

    def __init__(self, settings: ProviderSettings, headers: Mapping[str, str]) -> None:
        self._settings = settings
        self._model = settings.model or ""
        extra = {name: value.get_secret_value() for name, value in (settings.headers or {}).items()}
        self._endpoint = Endpoint(
            settings.address,
            {**headers, **extra},
            settings.secrets,
            settings.stall_timeout,
            proxy=settings.proxy,
            extra_body=settings.extra_body,
        )

    async def start(self) -> ModelInfo:
        keys, model = self._settings, self._model
        info = ModelInfo(model, None, keys.max_output_tokens, server=keys.address)
        if preset := keys.server:
            info = replace(info, form=preset.form, self_hosted=preset.slow and keys.is_self_hosted)
        info = await self._described(replace(info, parameters=named_parameters(model)))
        if info.self_hosted:
            await self._endpoint.stop_reusing_connections()  # llama.cpp drops one after a stream
            self._endpoint.stall_timeout = keys.stall_timeout or SLOW_STALL_TIMEOUT
            info = replace(info, summary_slots=1, summary_timeout=SLOW_SUMMARY_TIMEOUT)
        window = keys.context_window or info.window or known_window(model)
        if not window and keys.preset:
            window = await asyncio.to_thread(listed_window, keys)
        return replace(info, window=window)

    async def close(self) -> None:
        await self._endpoint.close()

    @abstractmethod
    async def _described(self, info: ModelInfo) -> ModelInfo:
        """`info` with what the server says of its model."""
