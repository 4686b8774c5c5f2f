"""Changing keys of the file, and checking the result as the daemon would."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from tomlkit.exceptions import ConvertError

from bot.config.document import ConfigFile
from bot.config.files import ConfigError
from bot.config.keys import Location, dotted
from bot.config.load import settings_from
from bot.config.paths import overriding, parse_key, set_variables, type_at, value_at
from bot.config.plugins import settings_model
from bot.config.settings import Settings
from bot.config.values import parse_value
from runtime.providers.settings import origin

_CREDENTIALS = ("api_key", "api_key_file", "auth_token", "auth_token_file")


def change(file: ConfigFile, key: str, text: str | None) -> Location:
    """Set a key to what was typed, or with None remove it."""
    location, model = parse_key(key, file.data), settings_model()
    if text is None:
        if value_at(file.data, location) is None:
            raise ConfigError(f"{dotted(location)}: is not in the file.")
        if isinstance(location[-1], int) and len(value_at(file.data, location[:-1])) == 1:
            location = location[:-1]  # `jobs = []` would clash with a later [[jobs]]
        file.put(location, None)
        return location
    try:
        file.put(location, parse_value(text, type_at(model, location)))
    except ConvertError:
        raise ConfigError(f"{dotted(location)}: TOML has no null; leave that key out.") from None
    # A secret is either in the file or in a file of its own.
    *table, name = location
    other = str(name).removesuffix("_file") if str(name).endswith("_file") else f"{name}_file"
    if value_at(file.data, (*table, other)) is not None:
        file.put((*table, other), None)
    return location


def loaded(file: ConfigFile) -> Settings:
    return settings_from(copy.deepcopy(file.data), file.path.absolute().parent)


def loaded_or_none(file: ConfigFile) -> Settings | None:
    with suppress(ConfigError):
        return loaded(file)
    return None


def validated(file: ConfigFile, changed: Sequence[Location], before: Settings | None) -> Settings:
    """Raises `ConfigError`, also for a bad value that a variable hides for now."""
    after = loaded(file)
    written = [location for location in changed if value_at(file.data, location) is not None]
    with _without({v for key in written for v in overriding(key, set_variables(), below=False)}):
        loaded(file)
    if before and (faults := [*_misdirected_keys(file, changed, before, after)]):
        raise ConfigError(*faults)
    return after


@contextmanager
def _without(variables: Iterable[str]) -> Iterator[None]:
    removed = {name: os.environ.pop(name) for name in variables}
    try:
        yield
    finally:
        os.environ.update(removed)


def _misdirected_keys(
    file: ConfigFile, changed: Sequence[Location], before: Settings, after: Settings
) -> Iterator[str]:
    """A provider that moves to or from a vendor must not take its old key along unasked."""
    for name, new in after.providers.items():
        old, table = before.providers.get(name), ("providers", name)
        if not (old and new.credential and new.credential == old.credential):
            continue
        moved = origin(old.address) != origin(new.address) and (old.is_hosted or new.is_hosted)
        stored = [key for key in _CREDENTIALS if value_at(file.data, (*table, key))]
        places = [(*table, key) for key in stored]
        given = any(place[: len(key)] == key for place in places for key in changed)
        if moved and not given:
            yield (
                f"{dotted(table)}: its key for {old.address} would be sent to {new.address}. "
                f"Give {dotted((*table, 'api_key'))} in the same command, or set the whole table, "
                f"""as in {dotted(table)} '{{ preset = "ollama", model = "qwen3" }}'."""
            )
