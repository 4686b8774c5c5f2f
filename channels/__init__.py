"""The platforms: their events come in as `Incoming`, and the outbox goes out through them."""

from channels.compat import MODULES, NAMES
from runtime.system.aliases import Aliases

Aliases(MODULES, NAMES).install()
