"""The agent, with no knowledge of any platform."""

from runtime.compat import MODULES, NAMES
from runtime.system.aliases import Aliases

Aliases(MODULES, NAMES).install()
