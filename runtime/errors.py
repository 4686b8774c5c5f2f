"""The failure that an admin can mend."""


class StartError(Exception):
    """Longthread cannot run. The text, shown without a traceback, gives the cause and a remedy."""
