"""`[tools]`, `[mcp]`, and an agent's `tools`."""

import re
from collections.abc import Callable
from ipaddress import ip_network
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    WrapValidator,
    model_validator,
)

from runtime.system.masking import mask
from runtime.system.process import Command
from runtime.system.section import (
    Count,
    Duration,
    NameFilter,
    Positive,
    Secret,
    Section,
    Url,
    Words,
    as_list,
)

LONGEST_SERVER_NAME = 24


class ToolAccess(NameFilter):
    """An agent's `tools` table: which tools the agent has, and which only admins may use."""

    admin_only: Words = ()

    def is_for_admins(self, name: str) -> bool:
        return bool(self.admin_only) and NameFilter(allow=self.admin_only).admits(name)


def _places(places: tuple[str, ...]) -> tuple[str, ...]:
    """Networks come out with a slash, and names without."""

    def place(text: str) -> str:
        if re.fullmatch(r"([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*", name := text.lower().rstrip(".")):
            return name
        try:
            return str(ip_network(text, strict=False))
        except ValueError:
            raise ValueError(
                'must hold host names, addresses or networks, such as "wiki.lan" or '
                '"10.0.0.0/8", with no scheme or port'
            ) from None

    return tuple(map(place, places))


class FetchSettings(Section):
    timeout: Duration = 20.0
    max_bytes: Positive = 2_000_000
    allow_private: Annotated[Words, AfterValidator(_places)] = ()


class SearchSettings(Section):
    kind: Literal["searxng", "brave"]
    url: Url
    api_key: Secret | None = None
    results: Annotated[Positive, Field(le=20)] = 5

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        if (self.kind == "brave") != bool(self.api_key):
            raise ValueError("brave needs an api_key, and searxng takes none")
        return self


class ExecSettings(Section):
    enabled: bool = False
    timeout: Duration = 60.0
    max_output_chars: Positive = 20_000
    network: bool = False


class ToolSettings(Section):
    timeout: Duration = 60.0
    workspace_quota_mb: Count = 200
    web_fetch: FetchSettings = FetchSettings()
    web_search: SearchSettings | None = None
    exec: ExecSettings = ExecSettings()

    @property
    def workspace_quota(self) -> int:
        """In bytes."""
        return self.workspace_quota_mb * 1_000_000


def _table(value: object) -> object:
    """The `_file` form is text, with a `NAME=value` or a `Name: value` on each line."""
    if not isinstance(value, str):
        return value
    lines = [line for line in map(str.strip, value.splitlines()) if line and line[0] != "#"]
    pairs = [re.fullmatch(r"""([\w-]+)\s*[=:]\s*(["']?)(.*)\2""", line) for line in lines]
    if not all(pairs):
        raise ValueError("must be a table, or a file with one NAME=value on each line")
    return {pair[1]: pair[3] for pair in pairs if pair}


Secrets = Annotated[dict[str, SecretStr], BeforeValidator(_table)]


def _with_its_slash(value: str, checked: Callable[[str], str]) -> str:
    """Some servers tell /mcp/ from /mcp."""
    return checked(value) + ("/" if value.strip().endswith("/") else "")


def is_credential(name: str) -> bool:
    """Whether a variable or header of this name holds one."""
    return bool(re.search("key|token|secret|pass|auth|cred|cookie|(^|_)pat$", name.lower()))


def _without_scheme(value: str) -> str:
    return re.sub(r"(?i)^(bearer|basic|token) +", "", value)


def _credentials_among(words: tuple[str, ...]) -> list[str]:
    """In a command line or an address: `--api-key X`, `TOKEN=X`, `?key=X`, `Authorization: X`."""
    name = r"(?i:key|token|secret|password|authorization|[-_]pat)"
    found = [word for flag, word in pairwise(words) if re.fullmatch(rf"-[\w-]*{name}", flag)]
    for word in words:
        found += map(_without_scheme, re.findall(rf'{name}"?(?:=|: ?)"?([^&"]+)', word))
        if word.startswith(("http://", "https://")):  # a hosted server's key may be its path
            found += re.findall(r"(?<=[/=])(?=[\w-]*\d)[\w=%-]{24,}(?=[/?&]|$)", word)
    return [*found, *map(unquote, found)]


class McpServer(Section):
    """One `[mcp.servers.<name>]` table: a `command` to start, or a `url` to connect to."""

    command: Command = ()
    args: tuple[str, ...] = ()
    env: Secrets = Field(default_factory=dict)
    cwd: Path | None = None
    url: Annotated[Url, WrapValidator(_with_its_slash)] | None = None
    headers: Secrets = Field(default_factory=dict)
    timeout: Duration = 60.0
    connect_timeout: Duration = 30.0
    transport: Literal["http", "sse"] = "http"  # of a `url`

    @property
    def credentials(self) -> list[str]:
        given = {
            name: value.get_secret_value() for name, value in (self.env | self.headers).items()
        }
        words = *self.command, *self.args, self.url or ""
        found = _credentials_among(words)
        for value in (*given.values(), *words):
            found += re.findall(r"://[^/]*?:([^/]+)@", value)  # a URL's password
        for value in (value for name, value in given.items() if is_credential(name)):
            found += [value, _without_scheme(value)]
        return found

    def offers(self, tool: str) -> bool:
        """Whether a tool that the server lists is passed on to the agents."""
        return True

    def masked(self, text: str) -> str:
        """The text without the server's credentials.

        Other values, such as paths, are not masked.
        """
        return mask(text, self.credentials)

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("needs either command or url")
        misplaced = (self.args or self.env or self.cwd) if self.url else self.headers
        if misplaced:
            raise ValueError("args, env and cwd go with command, and headers with url")
        if self.command and self.transport != "http":
            raise ValueError("transport goes with url")
        for name, value in self.headers.items():
            # The HTTP client's own complaint would quote the value.
            if not re.fullmatch(r"[!-~]+( +[!-~]+)*", value.get_secret_value()):
                raise ValueError(f"the header {name} must be one line of ASCII, with no padding")
        return self


def is_server_name(name: str) -> bool:
    """The name becomes part of its tools' names, where two underscores mark its end."""
    fits = len(name) <= LONGEST_SERVER_NAME
    return fits and bool(re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name))


def _server_name(name: str) -> str:
    if not is_server_name(name):
        raise ValueError(
            "must be up to 24 letters and digits, with single - or _ between them. "
            "They must be ASCII, since models take no others in the name of a tool"
        )
    return name


class McpSettings(Section):
    servers: dict[Annotated[str, AfterValidator(_server_name)], McpServer] = Field(
        default_factory=dict
    )
    files: Annotated[
        tuple[Path, ...], BeforeValidator(as_list)
    ] = ()  # the loader adds their servers
