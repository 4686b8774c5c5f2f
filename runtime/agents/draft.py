"""What a running turn has to show so far."""

from collections.abc import Callable
from dataclasses import dataclass, field

from runtime.providers.base import Completion


@dataclass(slots=True)
class Draft:
    """A running turn's partial answer. The turn writes it, and `Previews` polls it."""

    parts: list[str] = field(default_factory=list)  # of the model's current answer
    tools: tuple[str, ...] = ()  # the names of the calls that are running
    remarks: tuple[str, ...] = ()  # what the model has said beside its earlier calls
    outcome: Completion | Exception | None = None  # of a chat's turn, unless it was stopped
    watchers: list[Callable[[], None]] = field(default_factory=list)  # called as the text grows

    @property
    def text(self) -> str:
        return "".join(self.parts)

    def add(self, text: str) -> None:
        self.parts.append(text)
        for watcher in self.watchers:
            watcher()

    def clear(self) -> None:
        self.parts.clear()
        self.tools = ()
