"""What a model can do. A new family of tools is one module and one line in `default_tools`."""

from runtime.tools.box import Toolbox
from runtime.tools.files import FILE_TOOLS
from runtime.tools.history import HISTORY_TOOLS


def default_tools() -> Toolbox:
    return Toolbox([*FILE_TOOLS, *HISTORY_TOOLS])
