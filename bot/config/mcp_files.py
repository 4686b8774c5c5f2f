"""`mcp.files`: the `mcpServers` JSON that MCP servers' READMEs give, and that editors keep."""

import json
import os
import re
import shlex
import shutil
import zlib
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pydantic import SecretStr, TypeAdapter, ValidationError

from bot.config.files import CURLY, TOO_DEEP, ConfigError, read_text
from bot.config.keys import Location, dotted, expanded
from runtime.system.masking import mask_lookalikes
from runtime.tools.settings import (
    LONGEST_SERVER_NAME,
    McpServer,
    McpSettings,
    Secrets,
    is_credential,
    is_server_name,
)

_HOMES = (("mcpServers",), ("servers",), ("mcp", "servers"))  # the last two are VS Code's
_ADDRESSES = ("url", "serverUrl", "httpUrl", "baseUrl")
_TYPE_KEYS = ("type", "transport", "transportType")
_TRANSPORTS = dict.fromkeys(("stdio", "local"), "command")
_TRANSPORTS |= dict.fromkeys(("http", "streamablehttp", "remote", "sse"), "url")
# Other text in braces, such as ${file%.md}, is a shell's own.
_VARIABLE = re.compile(r"\$\{(?:(env|input):)?((?<=input:)[^{}:]+|[\w./-]+)(?::-([^{}]*))?\}")
_MOST_SECONDS = 3600  # the editors that count a timeout in seconds allow no more


class FileServer(McpServer):
    """A server from a JSON file, with what only that format can say of it."""

    origin: str  # the file, and the server's name there
    from_variables: tuple[SecretStr, ...] = ()  # credentials that were filled in
    only_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()

    @property
    def credentials(self) -> list[str]:
        return [*super().credentials, *(value.get_secret_value() for value in self.from_variables)]

    def offers(self, tool: str) -> bool:
        is_listed = self.only_tools is None or tool in self.only_tools
        return is_listed and tool not in self.disabled_tools


class _Fault(Exception):
    """What is wrong at a place in one server's entry. It quotes no value."""

    def __init__(self, problem: str, *place: str | int) -> None:
        super().__init__(problem)
        self.place = place


def with_files(mcp: McpSettings, environ: Mapping[str, str]) -> McpSettings:
    """Add the servers of `mcp.files`. Of two with one name, the table's or the first one counts.

    Raises `ConfigError`.
    """
    found: dict[str, FileServer] = {}
    faults = []
    for path in map(expanded, mcp.files):
        home, entries = _entries(path)
        for name, entry in entries.items():
            is_comment = isinstance(entry, str) and name.startswith(("//", "#", "_", "$"))
            if is_comment or name in found or name in mcp.servers:
                continue
            try:
                if server := _Entry(entry, path, environ).server(name):
                    found[name] = server
            except _Fault as fault:
                faults.append(f"{path}, {dotted((*home, name, *fault.place))}: {fault}.")
    if faults:
        raise ConfigError(*faults)
    servers = dict(mcp.servers)
    for name, server in found.items():
        taken = {*servers, *found} - {name}
        servers[server_name(name, taken)] = server
    return mcp.model_copy(update={"servers": servers})


def server_name(name: str, taken: Container[str] = ()) -> str:
    """A name that can be part of a tool's. Of a long one, such as a path, the end says most."""
    if is_server_name(name):
        return name
    words = re.findall(r"[A-Za-z0-9]+", normalize("NFKD", name).encode("ascii", "ignore").decode())
    if is_server_name(plain := "-".join(words)) and plain not in taken:
        return plain
    digest = f"{zlib.crc32(name.encode(errors='replace')):08x}"[:6]
    room = LONGEST_SERVER_NAME - len(digest) - 1
    while len(words) > 1 and len("-".join(words)) > room:
        del words[0]
    return f"{'-'.join(words)[:room] or 'server'}-{digest}"


def transport_at(url: str) -> str:
    """For a server whose entry does not say."""
    return "sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http"


def _entries(path: Path) -> tuple[Location, dict[str, Any]]:
    data = _read(path)
    for home in _HOMES:
        entries = data
        for key in home:
            entries = entries.get(key) if isinstance(entries, dict) else None
        if isinstance(entries, dict):
            return home, entries
    if isinstance(data, dict) and any(map(_is_entry, data.values())):  # with nothing around them
        return (), data
    raise ConfigError(f'{path} lists no servers. It needs {{"mcpServers": {{"NAME": {{...}}}}}}.')


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and any(key in value for key in ("command", *_ADDRESSES))


def _read(path: Path) -> Any:
    """Editors allow comments and trailing commas, and a README may leave the outer braces out."""
    try:
        text = read_text(path)
    except ValueError as error:
        raise ConfigError(f"mcp.files: {path} {error}.") from None
    if re.match(r'(?:\s|//.*\n)*"', text):
        text = f"{{{text}\n}}"
    with suppress(ValueError, RecursionError):
        return json.loads(text)  # an editor's whole settings would take json5 many seconds
    import json5

    try:
        return json5.loads(text)
    except RecursionError:
        raise ConfigError(f"{path} {TOO_DEEP}.") from None
    except ValueError as error:
        place = re.match(r"<string>:(\d+) .* at column (\d+)", str(error), re.DOTALL)
    if not place:
        raise ConfigError(f"{path} is not valid JSON, or is empty.")
    line, hint = "".join(text.split("\n")[int(place[1]) - 1 :][:1]), ""
    if re.search(f"[{CURLY}]", line):
        hint = ' The line has curly quotes; use straight ones (").'
    elif line.lstrip().startswith(("```", "...", "…")):
        hint = " The line belongs to the README, not to the JSON; remove it."
    raise ConfigError(f"{path}, line {place[1]}, column {place[2]}, is not valid JSON.{hint}")


class _Entry:
    """Reads one server's entry. Keys that only an editor has a use for are passed over."""

    def __init__(self, entry: Any, path: Path, environ: Mapping[str, str]) -> None:
        if not isinstance(entry, dict):
            raise _Fault("must be an object, with a command or a url")
        self._entry = {key: value for key, value in entry.items() if value not in (None, "")}
        self._path, self._environ = path, environ
        self._credentials: list[str] = []

    def server(self, name: str) -> FileServer | None:
        """None if it is switched off. Raises `_Fault`."""
        entry = self._entry
        is_on = self._flag("enabled", usual=True) and self._flag("isActive", usual=True)
        if self._flag("disabled", usual=False) or not is_on:
            return None
        named = next((entry[key] for key in _TYPE_KEYS if key in entry), "")
        kind = re.sub(r"[\W_]", "", str(named)).lower()
        if kind and kind not in _TRANSPORTS:
            raise _Fault('must be "stdio", "http" or "sse"', "type")
        address = next((key for key in _ADDRESSES if key in entry), None)
        has = {"command"} & {*entry} | ({"url"} if address else set())
        if (needed := _TRANSPORTS.get(kind)) and needed not in has:
            raise _Fault(f"is required by the type {kind}", needed)
        if not needed and len(has) != 1:
            raise _Fault("needs either command or url")
        keys = self._remote(address, kind) if address and needed != "command" else self._local()
        keys |= dict(self._limits())
        keys |= {"origin": f'"{name}" in {self._path}', "from_variables": self._credentials}
        try:
            return FileServer.model_validate(keys)
        except ValidationError as error:
            fault = error.errors()[0]
            raise _Fault(fault["msg"].removeprefix("Value error, "), *fault["loc"]) from None

    def _local(self) -> dict[str, Any]:
        env = self._env_file() | self._table("env")
        self._environ = {**self._environ, **env}  # as in mcp-remote's --header "Name:${VALUE}"
        program, args = self._text("command"), self._list("args")
        if program.lower() in ("cmd", "cmd.exe") and args[1:] and args[0].lower() == "/c":
            program, *args = args[1:]  # a README's form for Windows
        command = [str(expanded(program)) if program.startswith("~") else program]
        if not (shutil.which(command[0]) or (args and re.match(r"[/~]|\w:", program))):
            try:  # some editors take a whole command line here
                command = shlex.split(program) if " " in program else command
            except ValueError:
                raise _Fault("has a quote that is not closed", "command") from None
        cwd = self._path.parent / expanded(self._text("cwd")) if "cwd" in self._entry else None
        return {"command": command, "args": args, "env": env, "cwd": cwd}

    def _remote(self, address: str, kind: str) -> dict[str, Any]:
        url = self._text(address)
        kind = kind or transport_at(url)
        headers = {name: value.strip() for name, value in self._table("headers").items()}
        headers = {name: value for name, value in headers.items() if value}
        return {"url": url, "headers": headers, "transport": "sse" if kind == "sse" else "http"}

    def _limits(self) -> Iterator[tuple[str, object]]:
        if timeout := self._entry.get("timeout"):
            if re.fullmatch(r"\d+(\.\d+)?", str(timeout)):  # in seconds, or milliseconds
                number = float(timeout)
                timeout = f"{number / 1000 if number > _MOST_SECONDS else number:f}s"
            yield "timeout", timeout
        match self._entry:
            case {"includeTools": _}:
                yield "only_tools", self._list("includeTools")
            case {"tools": [] | [str(), *_] as names} if "*" not in names:
                yield "only_tools", self._list("tools")
        yield "disabled_tools", self._list("disabledTools") + self._list("excludeTools")

    def _env_file(self) -> dict[str, str]:
        if "envFile" not in self._entry:
            return {}
        try:
            text = read_text(self._path.parent / expanded(self._text("envFile")))
            env: dict[str, SecretStr] = TypeAdapter(Secrets).validate_python(text)
        except ValidationError:
            raise _Fault("the file must have one NAME=value on each line", "envFile") from None
        except ValueError as error:
            raise _Fault(f"the file {error}", "envFile") from None
        return {name: value.get_secret_value() for name, value in env.items()}

    def _flag(self, key: str, *, usual: bool) -> bool:
        if (word := str(self._entry.get(key, usual)).lower()) not in ("true", "false"):
            raise _Fault("must be true or false", key)
        return word == "true"

    def _text(self, key: str) -> str:
        return self._filled(self._entry[key], key).strip()

    def _list(self, key: str) -> list[str]:
        if not isinstance(items := self._entry.get(key, []), list):
            raise _Fault('must be a list, as ["one", "two"]', key)
        return [self._filled(item, key, number) for number, item in enumerate(items)]

    def _table(self, key: str) -> dict[str, str]:
        if not isinstance(table := self._entry.get(key, {}), dict):
            raise _Fault('must be an object, as {"NAME": "value"}', key)
        return {
            name: self._filled(value, key, name)
            for name, value in table.items()
            if value is not None
        }

    def _filled(self, value: object, *place: str | int) -> str:
        """A value as text, with its variables filled in."""
        if isinstance(value, int | float):
            return json.dumps(value)
        if not isinstance(value, str):
            raise _Fault("must be text, in quotes", *place)
        if re.search(r"[\x00\ud800-\udfff]", value):
            raise _Fault("holds a character that no program can be given", *place)
        if value[:1] == "$" and value[1:] in self._environ:  # as Gemini's CLI writes one
            value = f"${{{value[1:]}}}"
        return _VARIABLE.sub(lambda found: self._variable(found, place), value)

    def _variable(self, found: re.Match[str], place: Location) -> str:
        scope, name, default = found.groups()
        folder = self._path.parent
        workspace = folder.parent if folder.name in (".vscode", ".cursor") else folder
        built_in = {"workspaceFolder": workspace, "workspaceFolderBasename": workspace.name}
        built_in |= {"userHome": expanded("~"), "pathSeparator": os.sep, "/": os.sep}
        if not scope and name in built_in:
            return str(built_in[name])
        if scope == "input":  # an editor would ask for it
            name = re.sub(r"\W", "_", name).upper()
        value = self._environ.get(name)
        if value and (scope == "input" or is_credential(name)):
            self._credentials.append(value)
        if default is not None:
            return value or default
        if value is None:
            raise _Fault(f"needs the variable {mask_lookalikes(name)}, which is not set", *place)
        return value
