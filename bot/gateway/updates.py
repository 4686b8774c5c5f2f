"""Who is listening to which session."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from runtime.events import Occurrence

ALL = "*"
Update = dict[str, Any]  # the params of a `session/update`
Listener = Callable[[Update], None]


def update_of(item: Occurrence) -> Update:
    place = {"session_id": item.session_id, "type": item.event.type}
    return place | {"at": item.at, "trace_id": item.trace_id} | asdict(item.event)


class UpdateFeed:
    """Passes each session's events to its listeners: WebSocket subscribers and waiting prompts."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Listener]] = {}

    def add(self, session_id: str, listener: Listener) -> None:
        self._listeners.setdefault(session_id, set()).add(listener)

    def remove(self, session_id: str, listener: Listener) -> None:
        if listeners := self._listeners.get(session_id):
            listeners.discard(listener)
            if not listeners:
                del self._listeners[session_id]

    def heard(self, session_id: str) -> bool:
        return session_id in self._listeners or ALL in self._listeners

    def publish(self, item: Occurrence) -> None:
        if self.heard(item.session_id):
            update, of = update_of(item), self._listeners.get
            for listener in {*of(item.session_id, ()), *of(ALL, ())}:
                listener(update)
