"""From a model at one of the other bots' named servers to a `[providers.<name>]` table."""

import re
from dataclasses import dataclass, field
from typing import Any

from bot.migration.old_bot import OldBot
from bot.migration.source import NotCarried, folded
from runtime.providers.presets import PRESETS, preset_named

_VENDORS = "anthropic", "openai"
# The public addresses of OpenAI-compatible servers that have no preset.
_ADDRESSES = {
    "aihubmix": "https://aihubmix.com/v1",
    "dashscope": "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "huggingface": "https://router.huggingface.co/v1",
    "minimax": "https://api.minimax.io/v1",
    "modelscope": "https://api-inference.modelscope.cn/v1",
    "moonshot": "https://api.moonshot.ai/v1",
    "nvidia": "https://integrate.api.nvidia.com/v1",
    "siliconflow": "https://api.siliconflow.cn/v1",
    "stepfun": "https://api.stepfun.com/v1",
    "together": "https://api.together.xyz/v1",
    "volcengine": "https://ark.cn-beijing.volces.com/api/v3",
    "zhipu": "https://open.bigmodel.cn/api/paas/v4",
}
_UNSPOKEN = ("azureopenai", "bedrock", "amazonbedrock", "googlevertex")
_BY_SIGN_IN = ("openaicodex", "githubcopilot", "xaigrok", "claudecli", "googlegeminicli")
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True, slots=True)
class OldModel:
    server: str  # as the other bot names it
    model: str
    api_key: str = ""
    base_url: str = ""
    kind: str = ""  # empty: the server's usual one
    window: float | None = None
    max_output: float | None = None
    effort: str = ""
    more: dict[str, Any] = field(default_factory=dict)  # under Longthread's names


def key_variable(server: str) -> str:
    """The variable that usually holds this server's key."""
    preset = PRESETS.get(_preset_of(server) or "")
    return (preset and preset.variable) or f"{server.upper().replace('-', '_')}_API_KEY"


def _preset_of(server: str) -> str | None:
    return preset_named("gemini" if server == "google" else server)


def add_provider(old: OldBot, model: OldModel) -> str:
    """The new table's name. Raises `NotCarried`."""
    table = _server(model) | {
        "model": model.model,
        "api_key": model.api_key,
        "context_window": int(model.window) if model.window else None,
        "max_output_tokens": int(model.max_output) if model.max_output else None,
        "reasoning_effort": model.effort if model.effort in _EFFORTS else None,
    }
    table |= {key: value for key, value in model.more.items() if value != {}}
    old.secrets.add(model.api_key)
    name = re.sub(r"[^\w.-]+", "-", model.server)
    if (taken := old.settings.get(("providers", name))) and taken.value["model"] != model.model:
        name += "-" + re.sub(r"[^\w.-]+", "-", model.model.rpartition("/")[2])
    if ("providers", name) not in old.settings:
        old.put(("providers", name), table, model.model)
    return name


def _server(model: OldModel) -> dict[str, Any]:
    server, address = folded(model.server), model.base_url.rstrip("/")
    if server in _BY_SIGN_IN:
        raise NotCarried("it signs in to a subscription, and Longthread takes API keys")
    if server in _UNSPOKEN:
        raise NotCarried("Longthread does not speak this server's API")
    preset = _preset_of(model.server)
    is_hosted = not address and not (preset and not PRESETS[preset].hosted)
    if is_hosted and not model.api_key and (preset or server in _VENDORS or server in _ADDRESSES):
        raise NotCarried(f"no key was found; set {key_variable(model.server)} and run this again")
    if "anthropic" in (model.kind, server) and model.kind in ("", "anthropic"):
        if not address and server != "anthropic":
            raise NotCarried("its address is not known")
        return {"kind": "anthropic", "base_url": address.removesuffix("/v1")}
    if preset:
        if server == "ollama" and address and not address.endswith("/v1"):
            address += "/v1"  # the address of Ollama's own API
        return {"preset": preset, "base_url": address}
    if server == "openai" and not address:
        return {"kind": model.kind or "openai-responses"}
    if not (address := address or _ADDRESSES.get(server, "")):
        raise NotCarried("its address is not known; add it with `longthread config set`")
    return {"kind": model.kind or "openai", "base_url": address}


def choose_providers(old: OldBot, agent: str, names: list[str]) -> None:
    """The first is the agent's model, and the others its fallbacks. With none, any will do."""
    others = [str(location[1]) for location in old.settings if location[0] == "providers"]
    if names := [*dict.fromkeys(names)] or others[:1]:
        old.put(("agents", agent, "provider"), names[0], names[0], ("providers", names[0]))
    if names[1:]:
        needs = "agents", agent, "provider"
        old.put(("agents", agent, "fallback"), names[1:], ", ".join(names[1:]), needs)
