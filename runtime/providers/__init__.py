"""Models, one module per wire format."""

from importlib import import_module
from pathlib import Path

from runtime.providers.base import Provider
from runtime.providers.guards.plain import Simplifier, ToolMode
from runtime.providers.guards.reasoning import ReasoningGuard
from runtime.providers.guards.small import FewTools
from runtime.providers.guards.thinking import ThinkGuard
from runtime.providers.guards.vision import ImageGuard
from runtime.providers.plugins import build_plugin_provider
from runtime.providers.settings import ProviderSettings

# Named rather than imported, so that importing `runtime.providers.base` loads no HTTP client.
_MODULES = {
    "anthropic": "runtime.providers.anthropic",
    "openai": "runtime.providers.openai",
    "openai-responses": "runtime.providers.responses",
    "local": "runtime.providers.local",
}


def build_provider(name: str, settings: ProviderSettings, data_dir: Path) -> Provider:
    """Make a provider. It opens nothing before its `start`. Raises `StartError`."""
    if module := _MODULES.get(settings.kind):
        provider: Provider = import_module(module).build(name, settings, data_dir)
    else:
        provider = build_plugin_provider(settings, data_dir)
    provider = ThinkGuard(Simplifier(ReasoningGuard(provider)))
    provider = FewTools(ToolMode(provider, in_prompt=settings.tool_mode == "prompt"))
    # Outermost, so that a marker stays inside the tool result that had the image.
    return ImageGuard(provider, vision=settings.vision)
