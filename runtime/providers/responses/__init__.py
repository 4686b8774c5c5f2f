"""OpenAI's Responses API, used without any state on the server."""

from pathlib import Path

from runtime.providers.base import Completion, Provider, ProviderError, Request
from runtime.providers.form import Plain
from runtime.providers.openai import OpenAIProvider
from runtime.providers.responses.request import request_body
from runtime.providers.responses.stream import ResponseReader
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Endpoint
from runtime.providers.wire.replay import Author

_DOES_NOT_REASON = "encrypted content is not supported"


class Responses:
    """The `Completer` for this API. It stops asking for reasoning if the model has none."""

    def __init__(self, name: str, settings: ProviderSettings) -> None:
        self._author = Author(name, settings.kind)
        self._settings = settings
        self._reasons = True

    async def complete(self, endpoint: Endpoint, path: str, request: Request) -> Completion:
        body = request_body(request, self._author, self._settings)
        if self._reasons and Plain.NO_OTHER_OPTIONS not in request.form:
            body["include"] = ["reasoning.encrypted_content"]
        reader = ResponseReader(request.on_text)
        try:
            await endpoint.stream(path, body, reader)
        except ProviderError as error:
            if "include" not in body or _DOES_NOT_REASON not in str(error).lower():
                raise
            self._reasons = False
            return await self.complete(endpoint, path, request)
        # OpenAI ignores reasoning whose prefix has changed. Claude refuses it.
        return reader.completion(request, self._author, bound=self._settings.serves_claude)


def build(name: str, settings: ProviderSettings, data_dir: Path) -> Provider:
    return OpenAIProvider(settings, Responses(name, settings), "/responses")
