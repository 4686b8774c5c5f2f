"""The program: command line, settings, wiring, access, chat commands, notices and jobs."""

from bot.compat import MODULES, NAMES
from runtime.system.aliases import Aliases

Aliases(MODULES, NAMES).install()
