"""What a model can do. A new family of tools is one module and one line in `default_tools`."""

from typing import Any

from runtime.tools.base import Tool
from runtime.tools.box import Toolbox
from runtime.tools.builtin.chart import CHART
from runtime.tools.builtin.fetch import Fetcher
from runtime.tools.builtin.files import FILE_TOOLS
from runtime.tools.builtin.history import HISTORY_TOOLS
from runtime.tools.builtin.memory import REMEMBER
from runtime.tools.builtin.search import search_tool
from runtime.tools.builtin.shell import Shell
from runtime.tools.builtin.subagent import SUBAGENT
from runtime.tools.plugins import TOOL_PLUGINS
from runtime.tools.settings import ToolSettings


def default_tools(settings: ToolSettings | None = None) -> Toolbox:
    settings = settings or ToolSettings()
    tools: list[Tool[Any]] = [*FILE_TOOLS, *HISTORY_TOOLS, REMEMBER, SUBAGENT, CHART]
    tools.append(Fetcher(settings.web_fetch).tool())
    if settings.web_search:
        tools.append(search_tool(settings.web_search))
    if settings.exec.enabled:
        tools.append(Shell(settings.exec).tool())
    return Toolbox([*tools, *TOOL_PLUGINS.working.values()], settings.timeout)
