"""From a file and the environment to checked settings."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import EnvSettingsSource

from bot.config.fields import suggestion
from bot.config.files import CURLY, MAX_DEPTH, MAX_FAULTS, TOO_DEEP, ConfigError, read_toml
from bot.config.keys import (
    anchor_paths,
    bad_paths,
    dotted,
    expanded,
    read_secret_files,
    unknown_keys,
)
from bot.config.mcp_files import with_files
from bot.config.names import dangling_names
from bot.config.plugins import channels_with_token, drop_unreadable_keys, settings_model
from bot.config.settings import DEFAULT, PREFIX, Settings
from runtime.agents.agent import AgentSettings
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
    try:
        return usual if usual.is_file() else None
    except OSError as error:
        raise ConfigError(f"{usual} cannot be read: {error.strerror}.") from None


def load_settings(path: Path | None, *, needs_prices: bool = True) -> Settings:
    """Without `needs_prices`, a cost cap with an unknown price is left to the caller."""
    data = read_toml(path) if path else {}
    return settings_from(data, path.absolute().parent if path else None, needs_prices=needs_prices)


def settings_from(
    data: dict[str, Any], folder: Path | None = None, *, needs_prices: bool = True
) -> Settings:
    """Check the tables of a file in `folder`, overridden by the environment. It changes `data`."""
    _raise_faults(_unknown_variables())
    model = settings_model()
    overrides = _unquoted(EnvSettingsSource(model)())
    _raise_faults(chain(bad_paths(model, data), bad_paths(model, overrides)))
    if folder:
        anchor_paths(model, data, folder)
    _merge(data, overrides)
    drop_unreadable_keys(data)
    _raise_faults(chain(unknown_keys(model, data), read_secret_files(model, data)))
    _raise_faults(_take_usual_tokens(data))
    try:
        settings = _with_defaults(model(**data))
        _raise_faults(dangling_names(settings, prices=needs_prices))
    except ValidationError as error:
        raise ConfigError(*map(_explain, error.errors()[: MAX_FAULTS + 1])) from None
    except RecursionError:
        raise ConfigError(f"A list that is written as text {TOO_DEEP}.") from None
    except OSError as error:
        raise ConfigError(f"A folder named in it cannot be read: {error.strerror}.") from None
    return settings


def _raise_faults(faults: Iterable[str]) -> None:
    if found := list(islice(faults, MAX_FAULTS + 1)):
        raise ConfigError(*found)


def _unquoted(value: Any) -> Any:
    """Strip a variable's value: `docker --env-file` keeps quotes, and CRLF leaves a return."""
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    if isinstance(value, str):
        return re.sub(r"""^(["'])([^"']*)\1$""", r"\2", value.strip())
    return value


def _unknown_variables() -> Iterator[str]:
    known = [CONFIG_VARIABLE, *(PREFIX + name.upper() for name in Settings.model_fields)]
    for variable in os.environ:
        section = variable.upper().partition("__")[0]
        # Container platforms set LONGTHREAD_PORT and the like; only a near miss is a typo.
        if section.startswith(PREFIX) and section not in known:
            hint = suggestion(section.removeprefix(PREFIX), Settings.model_fields, cutoff=0.75)
            if hint or "__" in variable:
                yield f"{variable}: unknown variable.{hint}"
        elif section in known and variable.count("__") >= MAX_DEPTH:
            yield f"A variable under {section} {TOO_DEEP}."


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
    for name in channels_with_token() if isinstance(channels, dict) else ():
        variable = f"{name.upper()}_BOT_TOKEN"
        token = _unquoted(os.environ.get(variable, ""))
        table = channels.setdefault(name, {}) if token else channels.get(name)
        if isinstance(table, dict) and "token" not in table:
            if token:
                table["token"] = token
            else:
                yield f"channels.{name}.token: is required. Set it, or token_file, or {variable}."


def _explain(error: ErrorDetails) -> str:
    """A sentence for a validation error. It never quotes the input, which may be a secret."""
    text = _SHAPES.get(error["type"]) or error["msg"].removeprefix("Value error, ")
    text = text.replace("Input should be", "must be").replace("'", '"')
    text += "" if text.endswith((".", "?")) else "."
    if error["type"] == "literal_error":
        text += suggestion(normalize("NFKC", str(error["input"])), text.split('"')[1::2])
    if isinstance(error["input"], str) and error["input"].strip().startswith(tuple(CURLY)):
        text += " It has curly quotes around it; remove them."
    return f"{dotted(error['loc'])}: {text}"


def _with_defaults(settings: Settings) -> Settings:
    """Add the implicit parts: a provider, the default agent and profile, keys and MCP servers."""
    providers, name, environ = {}, MAIN_PROVIDER, _unquoted(dict(os.environ))
    try:
        named = settings.providers or {name: default_provider(environ)}
        for name, provider in named.items():
            providers[name] = provider.with_environment(environ)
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
            "mcp": with_files(settings.mcp, environ),
            "agents": agents,
            "runtime_profiles": {DEFAULT: Profile()} | settings.runtime_profiles,
        }
    )
