"""Tools from other packages."""

from typing import Any

from runtime.plugins import PluginGroup, PluginRefused
from runtime.tools.base import Arguments, Tool
from runtime.tools.finder import FIND_TOOLS, USEFULNESS


def _accept(name: str, tool: object) -> Tool[Any]:
    if not isinstance(tool, Tool):
        raise PluginRefused("it is not a Tool")
    if tool.name != name:
        raise PluginRefused(f"the Tool is named {tool.name}, and must have its entry point's name")
    if not issubclass(tool.arguments, Arguments):
        raise PluginRefused("its arguments are not a subclass of Arguments")
    _ = tool.spec().tokens  # a schema that cannot be written would fail every request
    return tool


TOOL_PLUGINS = PluginGroup("tool", (*USEFULNESS, FIND_TOOLS), _accept)
