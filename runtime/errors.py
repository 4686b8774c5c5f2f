"""Errors whose text is written for a person: an admin, or a message's sender."""


class StartError(Exception):
    """Longthread cannot run. The text, shown without a traceback, gives the cause and a remedy."""


class Unreadable(Exception):
    """A message holds nothing that a model could be given. The text is for its sender."""
