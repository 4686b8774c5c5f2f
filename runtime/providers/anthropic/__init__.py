"""Anthropic's Messages API."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from runtime.providers.anthropic.request import request_body
from runtime.providers.anthropic.stream import MessageReader
from runtime.providers.base import Completion, ModelInfo, Provider, Request
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import count
from runtime.providers.wire.remote import RemoteProvider
from runtime.providers.wire.replay import Author

API_VERSION = "2023-06-01"  # the API version that compatible servers know too


class AnthropicProvider(RemoteProvider):
    """The provider of `kind = "anthropic"`: Anthropic itself, or a compatible server."""

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        headers = {"anthropic-version": API_VERSION}
        if settings.api_key:
            headers["x-api-key"] = settings.api_key.get_secret_value()
        if settings.auth_token:
            headers["Authorization"] = f"Bearer {settings.auth_token.get_secret_value()}"
        super().__init__(settings, headers)
        self._author = Author(name, settings.kind)

    async def complete(self, request: Request) -> Completion:
        body = request_body(request, self._author, self._settings)
        reader = MessageReader(request.on_text)
        await self._endpoint.stream("/v1/messages", body, reader)
        return reader.completion(request, self._author)

    async def _described(self, info: ModelInfo) -> ModelInfo:
        if self._settings.context_window:
            return info
        match await self._endpoint.look_up(f"/v1/models/{quote(self._model, safe='')}"):
            case {"max_input_tokens": window}:
                return replace(info, window=count(window) or None)
        return info


def build(name: str, settings: ProviderSettings, data_dir: Path) -> Provider:
    return AnthropicProvider(name, settings)
