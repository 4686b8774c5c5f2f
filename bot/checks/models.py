"""Providers, and what their windows leave to each agent."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bot.app.agents import prompt_and_tools
from bot.checks import CheckFailed, Finding, failure, ok, warning
from bot.checks.trial import CHAT, send_trial_turn
from bot.config.names import missing_prices
from bot.config.report import usual_price
from bot.config.settings import Settings
from runtime.agents.agent import Agent, AgentSettings
from runtime.agents.model import Model
from runtime.agents.quirks import Quirks, read_quirks
from runtime.context.profile import Profile
from runtime.errors import StartError
from runtime.providers import build_provider
from runtime.providers.base import Fault, ModelInfo, ProviderError
from runtime.providers.form import Plain, described
from runtime.providers.settings import (
    CONVERTED_LOCAL_MODELS,
    DEFAULT_LOCAL_FILENAME,
    DEFAULT_LOCAL_MODEL,
    ProviderSettings,
    is_gguf,
)
from runtime.store.base import Store
from runtime.system.clock import SystemClock
from runtime.tools.base import Tool
from runtime.tools.box import Toolbox

SLOW_MODEL_PATIENCE = 90.0  # seconds; on a CPU, reading the prompt can take minutes
_REMEDIES = {
    Fault.DENIED: "Check the key, and that its account has credit.",
    Fault.UNAVAILABLE: "Check the network, base_url and proxy, and that the server is up.",
    Fault.REJECTED: "Check the model's name, and that kind and base_url fit the server.",
    Fault.OVERFLOW: "Give the model a larger window on its server.",
}


async def try_out(name: str, keys: ProviderSettings, data_dir: Path) -> ModelInfo:
    """Try the provider with a default agent. The result's `form` is what the server demanded."""
    agents = {"default": AgentSettings(provider=name)}
    settings = Settings(data_dir=data_dir, agents=agents, runtime_profiles={"default": Profile()})
    info, _ = await _try_with(name, keys, settings, "default", ())
    return info


async def _try_with(
    name: str, keys: ProviderSettings, settings: Settings, agent: str, more: Sequence[Tool[Any]]
) -> tuple[ModelInfo, bool]:
    """Also whether the model finished. A refusal comes at once, so a slow one has passed."""
    provider, began = build_provider(name, keys, settings.data_dir), time.monotonic()
    try:
        model = Model(name, provider, await provider.start(), SystemClock())
        await model.prepare()
        may_be_slow = model.info.self_hosted or keys.kind == "local"
        left = SLOW_MODEL_PATIENCE - (time.monotonic() - began)
        with suppress(TimeoutError):
            async with asyncio.timeout(left if may_be_slow else None) as limit:
                await _send_trial(_agent(agent, settings, model, more))
    except StartError as error:
        raise CheckFailed("The model does not start.", str(error)) from None
    except ProviderError as error:
        raise CheckFailed(f"A call failed ({error.summary}).", _REMEDIES[error.fault]) from None
    finally:
        await provider.close()
    return replace(model.info, window=model.window, form=model.form_for(CHAT)), not limit.expired()


async def _send_trial(agent: Agent) -> None:
    try:
        await send_trial_turn(agent)
    except ProviderError as error:
        if error.fault is not Fault.OVERFLOW:
            raise
        # The provider may be sound. `check_budget` says what does not fit.
        await send_trial_turn(replace(agent, system_prompt="", tools=Toolbox([])))


def _agent(name: str, settings: Settings, model: Model, more: Sequence[Tool[Any]]) -> Agent:
    keys, with_tools = settings.agents[name], model.info.supports_tools
    prompt, tools = prompt_and_tools(settings, name, more, with_tools=with_tools)
    profile = settings.runtime_profiles[keys.runtime_profile]
    return Agent(prompt, model, profile, tools if with_tools else Toolbox([]), keys.context_tokens)


def require_local_extra() -> None:
    if not find_spec("xllamacpp"):
        raise CheckFailed(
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
    name: str,
    settings: Settings,
    infos: dict[str, ModelInfo],
    more_tools: Callable[[], Awaitable[Sequence[Tool[Any]]]] | None = None,
    store: Store | None = None,
) -> AsyncIterator[Finding]:
    """Try the provider, and put its `ModelInfo` into `infos` for `check_budget`."""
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
    users = (n for n, agent in settings.agents.items() if name in (agent.provider, *agent.fallback))
    agent, more = next(users, next(iter(settings.agents))), await more_tools() if more_tools else ()
    info, finished = await _try_with(name, keys, settings, agent, more)
    learnt = await read_quirks(store, name, info) if store else Quirks()
    if learnt.is_valid_at(SystemClock().now()):  # learnt by the daemon, from real chats
        window = min(filter(None, [info.window, learnt.window]), default=None)
        info = replace(info, form=info.form | learnt.form, window=window)
    infos[name] = info
    chosen = {Plain.TOOLS_IN_PROMPT} if keys.tool_mode == "prompt" else set()
    chosen |= keys.server.form if keys.server else set()
    if form := info.form - chosen:
        yield warning(
            f"It takes only plainer requests, and gets them: {described(form)}.",
            f"Nothing has to change. What [providers.{name}] sets need not be found out each day.",
        )
    if not finished:
        yield warning(
            f"{info.model} took the request, but had not finished in {SLOW_MODEL_PATIENCE:g} s.",
            "A chat's first reply will take minutes too. Try a smaller model, or deny some tools.",
        )
    elif info.window:
        yield ok(f"{info.model} answers, and has a window of {info.window:,} tokens.")
    else:
        yield warning(
            f"{info.model} answers, but its window is unknown, so context_tokens is assumed.",
            f"Set context_window in [providers.{name}]. Some servers silently drop the excess.",
        )


async def check_prices(
    settings: Settings, infos: Mapping[str, ModelInfo]
) -> AsyncIterator[Finding]:
    if faults := [*missing_prices(settings)]:
        for fault in faults:
            yield failure("The daemon will not start.", fault)
        return
    own = [name for name, keys in settings.providers.items() if keys.prices]
    for name, keys in settings.providers.items():
        if name in own:
            yield ok(f"{name}: as its `prices` say.")
            continue
        price = usual_price(keys, self_hosted=name in infos and infos[name].self_hosted)
        text = f"{name}: {price}."
        if price == "unknown":
            text += " Set its `prices` to see what it costs, or to use a cost cap."
        elif own and price != "free":
            text += f" Totals add it to the `prices` of {', '.join(own)}, so give those in dollars."
        yield ok(text)


async def check_budget(
    name: str, settings: Settings, infos: Mapping[str, ModelInfo], more: Sequence[Tool[Any]]
) -> AsyncIterator[Finding]:
    agent = settings.agents[name]
    keys = settings.providers[agent.provider]
    info = infos.get(agent.provider) or ModelInfo("", keys.context_window, keys.max_output_tokens)
    unstarted = build_provider(agent.provider, keys, settings.data_dir)
    model = Model(agent.provider, unstarted, info, SystemClock())
    limits = _agent(name, settings, model, more).limits()
    text = f"The prompt and tools take {limits.floor:,} of a budget of {limits.budget:,} tokens"
    text += "" if info.window else " (less if the window is small)"
    remedy = "Raise max_context_tokens or context_window, shorten the persona, or deny some tools."
    if limits.floor >= limits.budget:
        yield failure(f"{text}, so it remembers nothing but the current turn.", remedy)
    elif limits.floor > limits.budget // 2:
        yield warning(f"{text}, which leaves little for the chat.", remedy)
    else:
        yield ok(f"{text}.")
