"""Providers, and what their windows leave to each agent."""

from collections.abc import AsyncIterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bot.agents import equipment
from bot.checks import Failed, Finding, failure, ok, warning
from bot.config.settings import Settings
from runtime.agent import Agent
from runtime.clock import SystemClock
from runtime.context.history import MessageHistory
from runtime.errors import StartError
from runtime.model import Model
from runtime.providers import build_provider
from runtime.providers.base import Fault, ModelInfo, ProviderError, Request
from runtime.providers.settings import (
    CONVERTED_LOCAL_MODELS,
    DEFAULT_LOCAL_FILENAME,
    DEFAULT_LOCAL_MODEL,
    ProviderSettings,
    is_gguf,
)
from runtime.tools.base import Tool
from runtime.tools.box import Toolbox

_REMEDIES = {
    Fault.DENIED: "Check the key, and that its account has credit.",
    Fault.UNAVAILABLE: "Check the network, base_url and proxy, and that the server is up.",
    Fault.REJECTED: "Check the model's name, and that kind and base_url fit the server.",
    Fault.OVERFLOW: "Give the model a larger window on its server.",
}


async def try_out(name: str, keys: ProviderSettings, data_dir: Path) -> ModelInfo:
    """Make one tiny call."""
    history = MessageHistory("Answer in one word.")
    history.add_user("Say OK.")
    provider = build_provider(name, keys, data_dir)
    try:
        info = await provider.start()
        await provider.complete(Request(history, max_output_tokens=16))
    except StartError as error:
        raise Failed("The model does not start.", str(error)) from None
    except ProviderError as error:
        if error.fault is not Fault.EMPTY:  # a model that reasons may spend so few tokens on that
            raise Failed(f"A call failed ({error}).", _REMEDIES[error.fault]) from None
    finally:
        await provider.close()
    return info


def require_local_extra() -> None:
    if not find_spec("xllamacpp"):
        raise Failed(
            "The embedded model needs the `local` extra.",
            "In Longthread's checkout, run pip install '.[local]'; or choose another provider.",
        )


def _on_disk(keys: ProviderSettings, data_dir: Path) -> Path | None:
    if keys.model and is_gguf(keys.model):
        return Path(keys.model)
    home = data_dir / "models" / (keys.model or DEFAULT_LOCAL_MODEL)
    if keys.model in CONVERTED_LOCAL_MODELS:
        return next(home.glob("*.gguf"), None)
    return path if (path := home / (keys.filename or DEFAULT_LOCAL_FILENAME)).is_file() else None


async def check_provider(
    name: str, settings: Settings, infos: dict[str, ModelInfo]
) -> AsyncIterator[Finding]:
    """What it learns goes into `infos`."""
    keys = settings.providers[name]
    if keys.kind == "local":
        require_local_extra()
        if not (file := _on_disk(keys, settings.data_dir)):
            yield warning(
                f"{keys.model or DEFAULT_LOCAL_MODEL} is not downloaded, so it was not tried.",
                "Its first use downloads it, which can take gigabytes: `longthread ask hello`.",
            )
            return
        keys = keys.model_copy(update={"model": str(file), "filename": None})
    info = infos[name] = await try_out(name, keys, settings.data_dir)
    if info.window:
        yield ok(f"{info.model} answers, and has a window of {info.window:,} tokens.")
    else:
        yield warning(
            f"{info.model} answers, but its window is unknown, so context_tokens is assumed.",
            f"Set context_window in [providers.{name}]. Some servers silently drop the excess.",
        )


async def check_budget(
    name: str, settings: Settings, infos: Mapping[str, ModelInfo], more: Sequence[Tool[Any]]
) -> AsyncIterator[Finding]:
    agent = settings.agents[name]
    keys, profile = (
        settings.providers[agent.provider],
        settings.runtime_profiles[agent.runtime_profile],
    )
    info = infos.get(agent.provider) or ModelInfo("", keys.context_window, keys.max_output_tokens)
    prompt, tools = equipment(settings, name, more, with_tools=info.supports_tools)
    unstarted = build_provider(agent.provider, keys, settings.data_dir)
    model = Model(agent.provider, unstarted, info, SystemClock())
    tools = tools if info.supports_tools else Toolbox([])
    limits = Agent(prompt, model, profile, tools, agent.context_tokens).limits()
    text = f"The prompt and tools take {limits.floor:,} of a budget of {limits.budget:,} tokens"
    text += "" if info.window else " (less if the window is small)"
    remedy = "Raise max_context_tokens or context_window, shorten the persona, or deny some tools."
    if limits.floor >= limits.budget:
        yield failure(f"{text}, so it remembers nothing but the current turn.", remedy)
    elif limits.floor > limits.budget // 2:
        yield warning(f"{text}, which leaves little for the chat.", remedy)
    else:
        yield ok(f"{text}.")
