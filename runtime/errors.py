"""The failure that an admin can mend."""


class StartError(Exception):
    """Longthread cannot run. The text, shown without a traceback, gives the cause and a remedy."""


class Unreadable(Exception):
    """A message holds nothing that a model could be given. The text is for its sender."""
