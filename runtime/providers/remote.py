"""What the providers that call a configured server share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from runtime.providers.base import ModelInfo
from runtime.providers.endpoint import Endpoint
from runtime.providers.settings import ProviderSettings
from runtime.providers.windows import known_window


class RemoteProvider(ABC):
    def __init__(self, settings: ProviderSettings, headers: Mapping[str, str]) -> None:
        self._settings = settings
        self._model = settings.model or ""
        self._endpoint = Endpoint(
            settings.address,
            headers,
            settings.credential,
            settings.stall_timeout,
            proxy=settings.proxy,
        )

    async def start(self) -> ModelInfo:
        window = (
            self._settings.context_window
            or await self._reported_window()
            or known_window(self._model)
        )
        return ModelInfo(self._model, window, self._settings.max_output_tokens)

    async def close(self) -> None:
        await self._endpoint.close()

    @abstractmethod
    async def _reported_window(self) -> int:
        """0 if the server does not say."""
