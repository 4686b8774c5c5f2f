"""What a compatible server tells of its model, beyond the Chat Completions format."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from runtime.providers.base import ModelInfo
from runtime.providers.wire.endpoint import Endpoint, count

_LOAD_TIMEOUT = 300.0  # seconds for Ollama to read a model from disk


async def described(endpoint: Endpoint, info: ModelInfo, *, is_vendor: bool) -> ModelInfo:
    """`info` with what the server adds to it. Its `window` is the server's alone."""
    match listed := _listed_model(await endpoint.look_up("/models"), info.model):
        case {"meta": {"n_ctx": window, **meta}}:  # llama.cpp
            info = replace(info, window=count(window) or None, self_hosted=True)
            info = _with_parameters(info, meta.get("n_params"))
            match await endpoint.look_up("/../props"):
                case {"chat_template_caps": {"supports_tools": False}}:
                    return replace(info, supports_tools=False)
            return info
    if window := _window(listed):
        return replace(info, window=window)
    if is_vendor:
        return info
    match await endpoint.look_up("/../api/ps"):
        case {"models": list()} as running:
            return await _ollama(endpoint, info, running)
    return replace(info, may_drop_input=True)


def _listed_model(listing: Any, model: str) -> object:
    match listing:
        case {"data": [only]}:  # a server with one model answers to any name
            return only
        case {"data": list(models)}:
            return next((m for m in models if isinstance(m, dict) and m.get("id") == model), None)
    return None


def _window(model: object) -> int:
    match model:
        case (
            {"max_model_len": int(window)}  # vLLM
            | {"context_length": int(window)}  # OpenRouter
            | {"max_context_length": int(window)}  # Mistral
            | {"context_window": int(window)}
        ):
            return count(window)
    return 0


def _with_parameters(info: ModelInfo, reported: object) -> ModelInfo:
    return replace(info, parameters=reported) if type(reported) is int and reported > 0 else info


async def _ollama(endpoint: Endpoint, info: ModelInfo, running: Any) -> ModelInfo:
    info = replace(
        info,
        window=_running_window(running, info.model) or None,
        self_hosted=True,
        may_drop_input=True,
        ask_window=partial(_loaded_window, endpoint, info.model),
    )
    shown = await endpoint.look_up("/../api/show", body={"model": info.model})
    with suppress(TypeError, KeyError):
        info = _with_parameters(info, shown["model_info"]["general.parameter_count"])
    match shown:
        case {"capabilities": list(can)}:
            # Ollama answers 200 to a picture that the model cannot see.
            return replace(info, supports_tools="tools" in can, vision="vision" in can)
    return info


async def _loaded_window(endpoint: Endpoint, model: str) -> int:
    """Ollama settles on a window when it loads the model, which a request with no prompt does."""
    if window := _running_window(await endpoint.look_up("/../api/ps"), model):
        return window
    await endpoint.look_up(
        "/../api/generate", _LOAD_TIMEOUT, body={"model": model, "stream": False}
    )
    return _running_window(await endpoint.look_up("/../api/ps"), model)


def _running_window(running: Any, model: str) -> int:
    with suppress(TypeError, KeyError, AttributeError):
        for each in running["models"]:
            if _untagged(each.get("name") or each["model"]) == _untagged(model):
                return count(each["context_length"])
    return 0


def _untagged(name: str) -> str:
    return re.sub(":latest$", "", name.lower())
