"""Adding the other bot's settings and files to Longthread's, without replacing what is there."""

import copy
import os
import shutil
from collections.abc import Iterator
from filecmp import cmp
from pathlib import Path
from typing import Any

from bot.config.changes import loaded_or_none
from bot.config.document import ConfigFile
from bot.config.keys import Location, dotted
from bot.config.load import MAIN_PROVIDER, settings_from
from bot.config.paths import value_at
from bot.config.settings import Settings
from bot.migration.old_bot import OldBot, Setting
from bot.migration.report import Outcome, Report
from channels.settings import ChannelSettings
from runtime.system.files import atomic_write

_ACCESS = ("allow_from", "group_allow_from", "allow_chats", "allow_roles")


def plan_settings(old: OldBot, file: ConfigFile, report: Report) -> Settings:
    """Change the file in memory, and return what it would load as. Raises `ConfigError`."""
    before = loaded_or_none(file)
    if any(location[0] == "providers" for location in old.settings):
        _name_implied_provider(old, file)
    kept = set[Location]()
    # Whatever another setting needs is decided first.
    for setting in sorted(old.settings.values(), key=lambda setting: _depth(old, setting)):
        name = dotted(setting.location)
        if setting.needs in kept:
            kept.add(setting.location)
            old.leave(name, f"it goes with {dotted(setting.needs or ())}, which was kept as it is")
            continue
        outcome = _merge(setting, file, before, old.choices.overwrite)
        report.add(outcome, f"{name}: {setting.detail}" if setting.detail else name)
        if outcome is Outcome.KEPT:
            kept.add(setting.location)
    return _checked(old, file)


def _depth(old: OldBot, setting: Setting) -> int:
    needed = old.settings.get(setting.needs or ())
    return 1 + _depth(old, needed) if needed else 0


def _name_implied_provider(old: OldBot, file: ConfigFile) -> None:
    """An agent that names no provider has the only one, which must not change with a second."""
    if providers := file.data.get("providers"):
        implied = next(iter(providers)) if len(providers) == 1 else MAIN_PROVIDER
        if any(key[0] == "providers" and key[1] not in providers for key in old.settings):
            for agent in {"default", *file.data.get("agents", ())}:
                if value_at(file.data, location := ("agents", agent, "provider")) is None:
                    file.put(location, implied)


def _merge(setting: Setting, file: ConfigFile, before: Settings | None, overwrite: bool) -> Outcome:
    location, value = setting.location, setting.value
    if location[0] == "jobs":
        jobs = file.data.get("jobs", [])
        names = [job.get("name") for job in jobs]
        if location[1] not in names:
            file.put(("jobs",), [*jobs, value])
            return Outcome.NEW
        location = "jobs", names.index(location[1])
    there = value_at(file.data, location)
    fits = there is None
    if location[0] == "channels":
        running = before and before.channels.configured().get(str(location[1]))
        value, fits = _channel(value, there or {}, running)
    if there == value:
        return Outcome.SAME
    if not (fits or overwrite):
        return Outcome.KEPT
    file.put(location, value)
    return Outcome.NEW if fits else Outcome.REPLACED


def _channel(new: dict[str, Any], there: dict[str, Any], running: object) -> tuple[Any, bool]:
    """The joined table, and whether it is for the same bot and changes nothing that was set."""
    token = running.token.get_secret_value() if isinstance(running, ChannelSettings) else None
    is_same_bot = token in (None, new["token"])
    if token == new["token"] and "token_file" in there:
        new = {key: value for key, value in new.items() if key != "token"}
    lists = [{key: _ids(t[key]) for key in _ACCESS if t.get(key, []) != []} for t in (there, new)]
    agrees = all(there.get(key, value) == value for key, value in new.items() if key not in _ACCESS)
    if is_same_bot and agrees and lists[0] in ({}, lists[1]):
        return new | there | ({} if lists[0] else new), True
    outdated = (*_ACCESS, *(f"{key}_file" for key in new))
    return {key: value for key, value in there.items() if key not in outdated} | new, False


def _ids(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _ids(item) for key, item in value.items()}
    return {*map(str, value)} if isinstance(value, list) else value


def _checked(old: OldBot, file: ConfigFile) -> Settings:
    """The persona folders are not written yet, so they are left out of the check."""
    data, coming = copy.deepcopy(file.data), {path.parts[0] for path in old.files}
    for agent in data.get("agents", {}).values():
        if agent.get("persona_dir") in coming:
            del agent["persona_dir"]
    file.text()
    return settings_from(data, file.path.absolute().parent)


def plan_files(old: OldBot, folder: Path, report: Report) -> Iterator[tuple[Path, str | Path]]:
    """The files to write. A skill is one thing, so no two versions of it are mixed."""
    things: dict[Path, list[tuple[Path, str | Path]]] = {}
    for path, content in old.files.items():
        things.setdefault(Path(*path.parts[:3]), []).append((folder / path, content))
    for thing, files in things.items():
        with old.carrying(str(thing)):
            due = [(path, content) for path, content in files if not _holds(path, content)]
            if not any(os.path.lexists(path) for path, _ in due):
                outcome = Outcome.NEW if due else Outcome.SAME
            else:
                outcome = Outcome.REPLACED if old.choices.overwrite else Outcome.KEPT
            report.add(outcome, str(folder / thing))
            yield from due if outcome is not Outcome.KEPT else ()


def _holds(path: Path, content: str | Path) -> bool:
    if isinstance(content, str):
        return path.is_file() and path.read_bytes() == content.encode()
    content.open("rb").close()  # an unreadable file is found now, before anything is written
    return path.is_file() and cmp(path, content, shallow=False)


def write_file(path: Path, content: str | Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = 0o700 if isinstance(content, Path) and os.access(content, os.X_OK) else 0o600
    with atomic_write(path, mode=mode, draft=path.with_name(f".{path.name}.draft")) as file:
        if isinstance(content, str):
            file.write(content.encode())
        else:
            with content.open("rb") as source:
                shutil.copyfileobj(source, file)
