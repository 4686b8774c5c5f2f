"""What a reader has found in another bot's folder, in Longthread's terms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from bot.config.keys import Location, dotted
from bot.config.paths import type_at
from bot.config.settings import Settings
from bot.migration.source import Keys, NotCarried
from runtime.messages import Entry
from runtime.store.jobs import Job
from runtime.system.masking import mask, mask_lookalikes

# Shorter values are a local server's placeholders, such as "ollama", and occur in ordinary talk.
_SHORTEST_SECRET = 12
_MOST_NAMED = 20


@dataclass(frozen=True, slots=True)
class Choices:
    """What only the admin can say."""

    notes_to: tuple[str, ...] = ()
    chats: dict[str, str] = field(default_factory=dict)  # session ids, by the other bot's names
    heartbeat_to: str | None = None
    overwrite: bool = False


@dataclass(frozen=True, slots=True)
class Setting:
    """A key or a table of the configuration, which comes over whole or not at all."""

    location: Location  # a `[[jobs]]` table's ends in its name
    value: Any
    detail: str = ""  # for the report, so never a secret
    needs: Location | None = None  # a setting without which this one would allow too much


@dataclass(slots=True)
class OldChat:
    current: list[Entry] = field(default_factory=list)  # the conversation that goes on
    past: list[Entry] = field(default_factory=list)  # only to be searched and recalled
    in_group: bool = False
    title: str = ""


@dataclass(slots=True)
class OldBot:
    """A reader fills it in, and `move` carries it over."""

    name: str
    choices: Choices
    folders: list[Path]  # all that belongs to it, where nothing may be written
    settings: dict[Location, Setting] = field(default_factory=dict)
    # By path beside the configuration: the text, or the file to copy.
    files: dict[Path, str | Path] = field(default_factory=dict)
    chats: dict[tuple[str, str], OldChat] = field(default_factory=dict)  # by session id and name
    conversations: set[str] = field(default_factory=set)  # their names, also of those left behind
    jobs: dict[str, Job] = field(default_factory=dict)  # those of a chat's member, by old id
    notes: list[str] = field(default_factory=list)  # shared among all its chats
    shared: list[Entry] = field(default_factory=list)  # the same, and its diary, in full
    secrets: set[str] = field(default_factory=set)
    left: list[tuple[str, str]] = field(default_factory=list)  # what, and why
    advice: list[str] = field(default_factory=list)

    def leave(self, what: str, why: str) -> None:
        if (what, why) not in self.left:
            self.left.append((what, why))

    @contextmanager
    def carrying(self, what: str) -> Iterator[None]:
        """A part that cannot be carried over is reported, and does not stop the others."""
        try:
            yield
        except NotCarried as error:
            self.leave(what, str(error))
        except OSError as error:
            self.leave(what, f"it cannot be read: {error.strerror}")

    def put(
        self, location: Location, value: Any, detail: str = "", needs: Location | None = None
    ) -> None:
        """Add a setting, less a table's empty keys. Raises `NotCarried` if it would not load."""
        if isinstance(value, dict):
            value = {key: item for key, item in value.items() if item not in (None, "", [])}
        typed = ("jobs", 0) if location[0] == "jobs" else location
        try:
            TypeAdapter(type_at(Settings, typed)).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]
            why = fault["msg"].removeprefix("Value error, ")
            raise NotCarried(f"{dotted((*location, *fault['loc']))}: {why}") from None
        self.settings[location] = Setting(location, value, detail, needs)

    def serves(self, session_id: str) -> bool:
        return ("channels", session_id.partition(":")[0]) in self.settings

    def chat(self, name: str, session_id: str | None, why: str) -> OldChat | None:
        """Where a conversation goes. None, and reported, if nobody knows."""
        self.conversations.add(name)
        if not (session_id := self.choices.chats.get(name, session_id)):
            self.leave(f"the chat {name}", f"{why}; --chat '{name}=CHAT' says where it goes")
            return None
        return self.chats.setdefault((session_id, name), OldChat(in_group=":-" in session_id))

    def leave_unread(self, config: Keys) -> None:
        for table, keys in config.unread():
            named = ", ".join(map(mask_lookalikes, keys))
            where = f"in {mask_lookalikes(table)}" if table else "at the top level"
            self.leave(f"{where}: {named}", "Longthread has no such key, or keeps its own default")

    def leave_files(self, folder: Path, known: Sequence[str], why: str) -> None:
        """Report what a folder holds beside the `known` names, in any case, and hidden files."""
        paths = (path for path in sorted(folder.glob("[!.]*")) if path not in self.folders)
        if rest := [p.name for p in paths if p.name.lower() not in map(str.lower, known)]:
            more = f" and {len(rest) - _MOST_NAMED} more" if rest[_MOST_NAMED:] else ""
            self.leave(f"in {folder}: {', '.join(rest[:_MOST_NAMED])}{more}", why)

    def leave_lines(self, where: object, broken: list[int]) -> None:
        if broken:
            more = f" and {len(broken) - 1} more" if broken[1:] else ""
            self.leave(f"{where}, line {broken[0]}{more}", "it is damaged")

    def masked(self, text: str) -> str:
        """An agent that has read its own configuration has the keys in its history."""
        found = [s for s in self.secrets if len(s) >= _SHORTEST_SECRET and s in text]
        return mask(text, found)
