"""A chat's imported past is a second transcript, which is searched and never shown in the view.

It is stored under a name of its own, so no rule of the view can meet it, and an import never
competes with a running chat for ids. Its ids are above all of the chat's own.
"""

PAST_AFTER = 1_000_000_000  # part of the stored format
_PREFIX = "past:"  # no platform has this name


def past_of(session_id: str) -> str:
    """What stands for the session id in the rows of the chat's past."""
    return _PREFIX + session_id


def owner_of(transcript: str) -> str:
    return transcript.removeprefix(_PREFIX)


def is_past(entry_id: int) -> bool:
    return entry_id > PAST_AFTER
