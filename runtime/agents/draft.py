"""What a running turn has to show so far."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Draft:
    """A running turn's partial answer. The turn writes it, and `Previews` polls it."""

    parts: list[str] = field(default_factory=list)  # of the model's current answer
    tools: tuple[str, ...] = ()  # the names of the calls that are running

    @property
    def text(self) -> str:
        return "".join(self.parts)

    def clear(self) -> None:
        self.parts.clear()
        self.tools = ()
