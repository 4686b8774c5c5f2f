"""What a model can do. A new family of tools is one module and one line in `default_tools`."""

from runtime.tools.box import Toolbox
from runtime.tools.files import FILE_TOOLS
from runtime.tools.history import HISTORY_TOOLS
from runtime.tools.memory import REMEMBER
from runtime.tools.settings import ToolSettings
from runtime.tools.subagent import SUBAGENT


def default_tools(settings: ToolSettings | None = None) -> Toolbox:
    settings = settings or ToolSettings()
    return Toolbox([*FILE_TOOLS, *HISTORY_TOOLS, REMEMBER, SUBAGENT], settings.timeout)
