"""The embedded model: llama.cpp in a child process, reached through Chat Completions."""

import asyncio
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from runtime.errors import StartError
from runtime.providers.base import Completion, Fault, ModelInfo, Provider, ProviderError, Request
from runtime.providers.local.process import ServerProcess
from runtime.providers.local.protocol import LoadRequest, Ready
from runtime.providers.openai import ChatCompletions
from runtime.providers.openai.request import Dialect
from runtime.providers.settings import ProviderSettings
from runtime.providers.wire.endpoint import Endpoint, count
from runtime.providers.wire.replay import Author

# On a CPU, reading a whole window or waiting for a free slot takes minutes.
_STALL_TIMEOUT = 1800.0
_SUMMARY_TIMEOUT = 900.0
SMALL_TEMPERATURE = 0.2  # at a higher one, a small model calls tools at random
_EXTRA = ("xllamacpp", "huggingface_hub", "gguf", "numpy")

# The first character of the control tokens of the ChatML, Llama, DeepSeek, Gemma and Mistral
# templates.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜][^\s<>]{1,40}[|｜]>|(?:start_of_turn|end_of_turn|bos|eos|/?tool_(?:call|response)|/s)>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS)\])"
)


def keep_as_text(text: str) -> str:
    """Break up control tokens with a zero-width space.

    llama.cpp looks for them in the whole prompt, so a chat could otherwise forge a system turn.
    """
    return _CONTROL_TOKEN.sub("\\g<0>\u200b", text)


class LocalProvider:
    def __init__(self, name: str, settings: ProviderSettings, data_dir: Path) -> None:
        self._settings = settings
        self._order = LoadRequest(
            model=settings.model,
            filename=settings.filename,
            folder=str(data_dir / "models"),
            window=settings.context_window,
            threads=settings.threads,
        )
        self._calls = ChatCompletions(
            Author(name, settings.kind), Dialect("local", escape=keep_as_text)
        )
        self._server = ServerProcess()
        self._endpoint: Endpoint | None = None
        self._summary_slot = 0
        self._small = False
        self._launching = asyncio.Lock()

    async def start(self) -> ModelInfo:
        if missing := [name for name in _EXTRA if find_spec(name) is None]:
            raise StartError(
                f"The local model needs {', '.join(missing)}. In Longthread's checkout, run "
                "pip install '.[local]'; or set ANTHROPIC_API_KEY or OPENAI_API_KEY, "
                "or configure another provider."
            )
        async with self._launching:
            ready, endpoint = await self._launch()
        props = await endpoint.look_up("/props", patience=60)
        listing = await endpoint.look_up("/v1/models", patience=60)
        try:
            parameters = count(listing["data"][0]["meta"]["n_params"])
            window = count(props["default_generation_settings"]["n_ctx"])
            supports_tools = bool(props["chat_template_caps"]["supports_tools"])
        except (TypeError, LookupError):
            raise StartError(
                f"llama.cpp loaded {ready.model} but did not describe it. "
                "Reinstall the `local` extra."
            ) from None
        info = ModelInfo(
            ready.model,
            # llama.cpp pads the window, and caps it at what the model was trained for.
            min(window, ready.window),
            self._settings.max_output_tokens,
            supports_tools=supports_tools,
            summary_slots=1,
            summary_timeout=_SUMMARY_TIMEOUT,
            parameters=parameters,
        )
        self._small = info.small
        return info

    async def complete(self, request: Request) -> Completion:
        async with self._launching:
            endpoint = self._endpoint
            if endpoint is None or not self._server.running:
                try:
                    _, endpoint = await self._launch()
                except StartError as error:
                    raise ProviderError(Fault.UNAVAILABLE, str(error)) from None
        # Left to choose, llama.cpp gives a summary the slot that holds the chat's prompt, and the
        # next turn has to read it all again. It also reads the first slot's prompt first.
        slot = self._summary_slot if request.instruction else 0
        fields: dict[str, object] = {"id_slot": slot}
        if self._small and request.tools:
            fields["temperature"] = SMALL_TEMPERATURE
        return await self._calls.complete(endpoint, "/v1/chat/completions", request, **fields)

    async def close(self) -> None:
        await self._server.stop()
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.close()

    async def _launch(self) -> tuple[Ready, Endpoint]:
        await self.close()
        ready = await self._server.launch(self._order)
        # After a crash the same file must come back: the agent has sized itself for this model.
        self._order = replace(self._order, model=ready.path, filename=None)
        self._summary_slot = ready.slots - 1
        self._endpoint = Endpoint(
            ready.address,
            {"Authorization": f"Bearer {ready.key}"},
            ready.key,
            self._settings.stall_timeout or _STALL_TIMEOUT,
            keep_alive=False,  # llama.cpp drops a reused connection after a stream
        )
        return ready, self._endpoint


def build(name: str, settings: ProviderSettings, data_dir: Path) -> Provider:
    return LocalProvider(name, settings, data_dir)
