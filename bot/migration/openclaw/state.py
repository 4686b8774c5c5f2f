"""OpenClaw's configuration and stored state. Newer versions keep the state in SQLite."""

import glob
import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from bot.migration.source import Keys, NotCarried, locate, read_json, read_state, variables_of
from bot.migration.workspace import text_of
from runtime.errors import StartError

_INCLUDE, _DEEPEST = "$include", 10


class Database:
    """A private copy of one of its databases. A missing file or table has no rows."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.row_factory = lambda cursor, row: {
            column[0]: value for column, value in zip(cursor.description, row, strict=True)
        }

    def has(self, table: str) -> bool:
        query = "SELECT 1 FROM sqlite_master WHERE name = ?"
        return bool(self._connection.execute(query, (table,)).fetchone())

    def rows(self, table: str, clauses: str = "", *values: object) -> list[dict[str, Any]]:
        query = f"SELECT * FROM {table} {clauses}"
        return self._connection.execute(query, values).fetchall() if self.has(table) else []


@contextmanager
def database(path: Path) -> Iterator[Database]:
    """Even a reader of the original would create or change the files of its write-ahead log."""
    with tempfile.TemporaryDirectory() as folder:
        for file in path.parent.glob(f"{glob.escape(path.name)}*"):
            if file.name.removeprefix(path.name) in ("", "-wal", "-journal"):
                shutil.copyfile(file, Path(folder, file.name))
        try:
            with closing(sqlite3.connect(Path(folder, path.name))) as connection:
                yield Database(connection)
        except (sqlite3.Error, KeyError, json.JSONDecodeError) as error:
            raise StartError(
                f"{path} cannot be read ({error}). Stop OpenClaw, and run this again."
            ) from None


def read_config(path: Path) -> Keys:
    values = _included(read_json(path), path, 0)
    if not isinstance(values, dict):
        raise StartError(f"{path} should hold a JSON object.")
    env = Keys(values).table("env")
    inline = {k: v for k, v in {**env.values, **env.table("vars").values}.items() if type(v) is str}
    config = Keys(values, inline | variables_of(path.parent))
    config.skip("env", "meta", "wizard", "$schema")
    return config


def _included(value: Any, path: Path, depth: int) -> Any:
    if isinstance(value, list):
        return [_included(item, path, depth) for item in value]
    if not isinstance(value, dict):
        return value
    own = {key: _included(item, path, depth) for key, item in value.items() if key != _INCLUDE}
    if _INCLUDE not in value:
        return own
    if depth >= _DEEPEST:
        raise StartError(f"{path}: {_INCLUDE} nests more than {_DEEPEST} deep, or in a circle.")
    whole: Any = {}
    for file in (path.parent / name for name in Keys(value).texts(_INCLUDE)):
        whole = _joined(whole, _included(read_json(file), file, depth + 1))
    return _joined(whole, own) if own else whole


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _joined(first.get(key), item) for key, item in second.items()}
    return first + second if isinstance(first, list) and isinstance(second, list) else second


class State:
    """OpenClaw's folder, its configuration, and the database that its agents share."""

    def __init__(self, folder: Path, config: Keys, shared: Database) -> None:
        self.folder, self.config, self.shared = folder, config, shared

    def path(self, named: str) -> Path:
        return locate(named, self.folder, ".openclaw")

    def variable(self, name: str) -> str:
        return (self.config.variables or {}).get(name, "")

    def secret(self, keys: Keys, name: str) -> str:
        """Text, or a reference to where it is kept. Raises `NotCarried`."""
        if not isinstance(keys.values.get(keys.named(name).rpartition(".")[2]), dict):
            return keys.text(name)
        reference = Keys(keys.raw(name))
        source, wanted = reference.text("source"), reference.text("id")
        if source == "env":
            return keys.filled(f"${{{wanted}}}", name)
        found: Any = None
        if source == "store":
            live = "WHERE name = ? AND scope_kind = 'team' AND deleted_at_ms IS NULL"
            rows = self.shared.rows("secret_store_entries", live, wanted)
            found = rows[0]["value"] if rows else None
        keeper = self.config.table("secrets", "providers", reference.text("provider", "default"))
        if source == "file" and (file := self.path(keeper.text("path", "secrets.json"))).is_file():
            is_whole = keeper.text("mode") == "singleValue"
            found = text_of(file) if is_whole else read_state(file)
            for step in () if is_whole else wanted.split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                found = found.get(key) if isinstance(found, dict) else None
        if not isinstance(found, str):
            raise NotCarried(f"{keys.named(name)} comes from a program, or from nowhere readable")
        return found.strip()

    def logins(self, agent: str) -> list[Keys]:
        """The stored keys and sign-ins for model servers, the agent's own first."""
        place = self.folder / "agents" / agent / "agent"
        with database(place / "openclaw-agent.sqlite") as own:
            stores = [json.loads(row["store_json"]) for row in own.rows("auth_profile_store")]
        rows = self.shared.rows("config_machine_state", "WHERE state_key = 'authProfiles.store'")
        stores += [json.loads(row["value_json"]) for row in rows]
        stores.append(read_state(place / "auth-profiles.json"))
        profiles = (Keys(store, self.config.variables).table("profiles") for store in stores)
        return [login for named in profiles for login in named.tables().values()]

    def paired(self, platform: str, account: str) -> list[str]:
        mine = "WHERE channel_key = ? AND account_id = ?"
        rows = self.shared.rows("channel_pairing_allow_entries", mine, platform, account)
        if self.shared.has("channel_pairing_allow_entries"):
            return [row["entry"] for row in rows]  # a file beside it is outdated
        names = [f"{platform}-{account}", *([platform] if account == "default" else [])]
        files = (self.folder / "credentials" / f"{name}-allowFrom.json" for name in names)
        return [entry for file in files for entry in Keys(read_state(file)).texts("allowFrom")]

    def jobs(self) -> list[Keys]:
        if rows := self.shared.rows("cron_jobs", "ORDER BY sort_order"):
            return [Keys(json.loads(row["job_json"])) for row in rows]
        return Keys(read_state(self.folder / "cron" / "jobs.json")).rows("jobs")
