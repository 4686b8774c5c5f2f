import asyncio
import sqlite3
import tomllib
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.cli import main
from tests.bot.migration.folders import DISCORD_TOKEN, KEY, TOKEN, Nanobot, OpenClaw, write


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


class NewHome:
    """Longthread's side of a move. Its data is where `world` keeps its own."""

    def __init__(self, folder):
        self.folder = folder / "new"
        self.config = write(
            self.folder / "config.toml", f'data_dir = "{folder / "data"}"  # ours\n'
        )
        self.database = folder / "data" / "longthread.db"

    def run(self, old, *options, code=0):
        """Every run is checked for the two things that must always hold."""
        before = contents(old.folder)
        arguments = ["migrate", old.name, str(old.folder), "--config", str(self.config), *options]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert contents(old.folder) == before
        assert not any(secret in result.output for secret in (KEY, TOKEN, DISCORD_TOKEN))
        return result.output

    async def move_in(self, old, world, *options):
        """Run the command, and start the daemon on the result with the emulators' addresses."""
        await world.stop()
        report = await asyncio.to_thread(self.run, old, *options)
        tables = self.tables
        [provider] = tables["providers"].values()
        provider |= {"base_url": world.model.base_url, "api_key": world.model.api_key}
        for name, channel in tables["channels"].items():
            channel |= getattr(world, name).settings | {"rate_limit": False}
        for agent in tables["agents"].values():
            if "persona_dir" in agent:
                agent["persona_dir"] = str(self.folder / agent["persona_dir"])
        world.config = lambda **_: tables | {"gateway": {"port": world.port}}
        await world.start(platforms=[*tables["channels"]])
        return report

    @property
    def tables(self):
        return tomllib.loads(self.config.read_text())

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.database)) as db:
            return db.execute(query, values).fetchall()

    def dump(self):
        with closing(sqlite3.connect(self.database)) as db:
            return [*db.iterdump()], contents(self.folder)

    def said(self, chat):
        """What people wrote, in the chat or in its past."""
        query = "SELECT session_id, text FROM transcript WHERE kind = 'user' ORDER BY at"
        return [text for session, text in self.rows(query) if session.endswith(chat)]


@pytest.fixture
def new(tmp_path):
    return NewHome(tmp_path)


@pytest.fixture
def nanobot(tmp_path):
    return Nanobot(tmp_path / "old")


@pytest.fixture
def openclaw(tmp_path):
    return OpenClaw(tmp_path / "old")
