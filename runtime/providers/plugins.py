"""Providers from other packages."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from runtime.errors import StartError
from runtime.plugins import Plugin, PluginGroup, subclass_of
from runtime.providers.base import Completion, ModelInfo, Provider, Request
from runtime.providers.guards.wrapper import Wrapper

if TYPE_CHECKING:  # the settings ask this module which kinds there are
    from runtime.providers.settings import ProviderSettings

BUILT_IN_KINDS = ("anthropic", "openai", "openai-responses", "local")


class PluginProvider(ABC):
    """The base of a plug-in's provider. `build_provider` makes one per `[providers.<name>]` table
    of its kind, and gives it that table. It should open nothing before `start`."""

    def __init__(self, settings: "ProviderSettings", data_dir: Path) -> None:
        self.settings = settings
        self.data_dir = data_dir

    async def start(self) -> ModelInfo:
        """Get ready for calls. Raises `StartError` if that cannot be done."""
        keys = self.settings
        return ModelInfo(keys.model or keys.kind, keys.context_window, keys.max_output_tokens)

    @abstractmethod
    async def complete(self, request: Request) -> Completion:
        """Make one call, with no retry. Raises `ProviderError`."""

    async def close(self) -> None:  # noqa: B027  # most have nothing to release
        """Release everything; it is also called after a failed `start`."""


PROVIDER_PLUGINS: PluginGroup[type[PluginProvider]] = PluginGroup(
    "provider", BUILT_IN_KINDS, lambda _, found: subclass_of(PluginProvider, found)
)


def build_plugin_provider(settings: "ProviderSettings", data_dir: Path) -> Provider:
    """Raises `StartError` if the plug-in is broken."""
    plugin = PROVIDER_PLUGINS[settings.kind]
    if plugin.value is None:
        raise StartError(str(plugin))
    try:
        return _NamedStart(plugin.value(settings, data_dir), plugin)
    except Exception as error:
        raise plugin.failed(error) from error


class _NamedStart(Wrapper):
    """Holds a plug-in's provider, and turns any failure of its `start` into a `StartError` that
    names the plug-in. That is the only failure which a reload and /model expect."""

    def __init__(self, inner: Provider, plugin: Plugin[type[PluginProvider]]) -> None:
        super().__init__(inner)
        self._plugin = plugin

    async def start(self) -> ModelInfo:
        try:
            return await super().start()
        except Exception as error:
            raise self._plugin.failed(error) from error
