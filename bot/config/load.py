"""From a file and the environment to checked settings."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import EnvSettingsSource

from bot.config.fields import suggestion
from bot.config.files import ConfigError, read_toml
from bot.config.keys import (
    anchor_paths,
    dotted,
    expanded,
    read_secret_files,
    unknown_keys,
)
from bot.config.names import dangling_names
from bot.config.settings import DEFAULT, PREFIX, Channels, Settings
from runtime.agent import AgentSettings
from runtime.context.profile import Profile
from runtime.providers.settings import default_provider

CONFIG_VARIABLE = f"{PREFIX}CONFIG"
USUAL_FILE = "~/.config/longthread/config.toml"
MAIN_PROVIDER = "main"

_SHAPES = {
    "missing": "is required",
    "dict_type": "must be a table",
    "model_type": "must be a table",
    "tuple_type": "must be a list; a list of tables takes double brackets, as in [[jobs]]",
    "frozen_set_type": "must be a list",
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
}


def find_config(given: Path | None) -> Path | None:
    """The option, else the variable, else the usual file if there is one."""
    if named := given or os.environ.get(CONFIG_VARIABLE):
        return expanded(named)
    usual = expanded(USUAL_FILE)
    return usual if usual.is_file() else None


def load_settings(path: Path | None) -> Settings:
    data = read_toml(path) if path else {}
    if path:
        anchor_paths(Settings, data, path.absolute().parent)
    return settings_from(data)


def settings_from(data: dict[str, Any]) -> Settings:
    """Check a file's tables, overridden by the environment. It changes `data`."""
    _refuse(_unknown_variables())
    _merge(data, EnvSettingsSource(Settings)())
    _refuse([*unknown_keys(Settings, data), *read_secret_files(Settings, data)])
    _refuse(_take_usual_tokens(data))
    try:
        settings = _completed(Settings(**data))
    except ValidationError as error:
        raise ConfigError(*map(_explain, error.errors())) from None
    _refuse(dangling_names(settings))
    return settings


def _refuse(faults: Iterable[str]) -> None:
    if found := list(faults):
        raise ConfigError(*found)


def _unknown_variables() -> Iterator[str]:
    known = [CONFIG_VARIABLE, *(PREFIX + name.upper() for name in Settings.model_fields)]
    for variable in os.environ:
        section = variable.upper().partition("__")[0]
        # Container platforms set LONGTHREAD_PORT and the like; only a near miss is a typo.
        if section.startswith(PREFIX) and section not in known:
            hint = suggestion(section.removeprefix(PREFIX), Settings.model_fields, cutoff=0.75)
            if hint or "__" in variable:
                yield f"{variable}: unknown variable.{hint}"


def _merge(table: dict[str, Any], overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        # Variable names arrive in lower case, whatever the table is called.
        key = next((name for name in table if name.lower() == key), key)
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _merge(table[key], value)
        else:
            table.pop(f"{key}_file" if not key.endswith("_file") else key[:-5], None)
            table[key] = value


def _take_usual_tokens(data: dict[str, Any]) -> Iterator[str]:
    channels = data.setdefault("channels", {})
    for name in Channels.model_fields if isinstance(channels, dict) else ():
        variable = f"{name.upper()}_BOT_TOKEN"
        token = os.environ.get(variable, "").strip()
        table = channels.setdefault(name, {}) if token else channels.get(name)
        if isinstance(table, dict) and "token" not in table:
            if token:
                table["token"] = token
            else:
                yield f"channels.{name}.token: is required. Set it, or token_file, or {variable}."


def _explain(error: ErrorDetails) -> str:
    """Built from the error's kind alone: its input may be a secret."""
    text = _SHAPES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    text = text.replace("Input should be", "must be").replace("'", '"')
    text += "" if text.endswith((".", "?")) else "."
    if error["type"] == "literal_error":
        text += suggestion(str(error["input"]), text.split('"')[1::2])
    return f"{dotted(error['loc'])}: {text}"


def _completed(settings: Settings) -> Settings:
    """Add what goes without saying: a provider, the default agent and profile, vendors' keys."""
    providers, name = {}, MAIN_PROVIDER
    try:
        named = settings.providers or {name: default_provider(os.environ)}
        for name, provider in named.items():
            providers[name] = provider.with_environment(os.environ)
    except ValueError as error:
        raise ConfigError(f"providers.{name}: {error}.") from None
    implied = next(iter(providers)) if len(providers) == 1 else MAIN_PROVIDER
    agents = {
        name: agent.model_copy(update={"provider": agent.provider or implied})
        for name, agent in ({DEFAULT: AgentSettings()} | settings.agents).items()
    }
    return settings.model_copy(
        update={
            "data_dir": expanded(settings.data_dir).absolute(),
            "providers": providers,
            "agents": agents,
            "runtime_profiles": {DEFAULT: Profile()} | settings.runtime_profiles,
        }
    )
