"""The agent that a message asks for, in place of its chat's own. It holds for that message only."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_requested: ContextVar[tuple[str, str]] = ContextVar("requested_agent", default=("", ""))


@contextmanager
def requesting(session_id: str, agent: str) -> Iterator[None]:
    token = _requested.set((session_id, agent))
    try:
        yield
    finally:
        _requested.reset(token)


def requested_agent(session_id: str) -> str:
    """Empty unless the running code handles a message of this chat that names an agent."""
    asking, agent = _requested.get()
    return agent if asking == session_id else ""
