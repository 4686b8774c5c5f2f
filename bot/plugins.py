"""All that a plug-in may import from Longthread; see docs/plugins.md. Other modules may move."""

from bot.commands.base import CommandCall
from bot.commands.plugins import PluginCommand
from channels.base import Incoming, MenuItem, Receive, SendLater, SendRefused
from channels.plugins import PluginChannel
from channels.settings import BaseChannelSettings
from runtime.address import Address
from runtime.errors import StartError
from runtime.messages import Entry, Inbound, Role, ToolCall
from runtime.providers.base import Completion, Fault, ModelInfo, ProviderError, Request, Usage
from runtime.providers.plugins import PluginProvider
from runtime.store.base import StoreError
from runtime.system.clock import Clock
from runtime.system.section import Duration, Secret, Section, Url
from runtime.tools.base import READ_ONLY, Arguments, Tool, ToolContext, ToolError, ToolResult

__all__ = [  # noqa: RUF022  # by what they are for
    # Tools
    "Tool",
    "Arguments",
    "ToolContext",
    "ToolResult",
    "ToolError",
    "READ_ONLY",
    # Chat commands
    "PluginCommand",
    "CommandCall",
    "Inbound",
    # Providers
    "PluginProvider",
    "ModelInfo",
    "Request",
    "Entry",
    "Role",
    "Completion",
    "ToolCall",
    "Usage",
    "ProviderError",
    "Fault",
    # Channels
    "PluginChannel",
    "Address",
    "Incoming",
    "Receive",
    "MenuItem",
    "Clock",
    "SendLater",
    "SendRefused",
    "StoreError",
    # A channel's settings
    "BaseChannelSettings",
    "Section",
    "Secret",
    "Url",
    "Duration",
    # What a provider or a channel raises when it cannot start
    "StartError",
]
