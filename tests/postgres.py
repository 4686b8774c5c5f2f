"""A real PostgreSQL server on loopback, for the tests and the benchmarks."""

import importlib.util
import itertools
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cret-of-the-tests"


def programs():
    """The folder with the server's programs, which Debian keeps off the PATH, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or next(reversed(debian), None)
    return Path(initdb).resolve().parent if initdb else None


def what_is_missing():
    if not programs():
        return "no PostgreSQL server is installed (Debian: apt-get install postgresql)"
    return "" if importlib.util.find_spec("psycopg") else "the postgres extra is not installed"


class Server:
    """Its URLs are for a user with no special rights."""

    def __init__(self, port, *, durable=False):
        self.port = port
        self._durable = durable
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._numbers = itertools.count(1)
        self._admin_password = secrets.token_hex(16)

    def __enter__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix="postgres-")
        self._folder = Path(self._scratch.name)
        (self._folder / "password").write_text(self._admin_password)
        for path in (self._folder, self._folder / "password") if self._user else ():
            shutil.chown(path, self._user)
        options = "--auth=password --pwfile=password --encoding=UTF8 --locale=C --no-sync"
        if self._spawn("initdb", "--username=admin", *options.split()).wait():
            raise RuntimeError(self.log)
        with (self._folder / "data" / "postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            conf.write(f"unix_socket_directories = ''\nfsync = {self._durable}\n")
        self.start()
        self.administer(f"CREATE USER bot PASSWORD '{PASSWORD}'")
        self._shared = self.new_database()
        return self

    def __exit__(self, *exception):
        self.stop(crash=True)
        self._scratch.cleanup()

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def start(self):
        self.process = self._spawn("postgres")
        state = self._folder / "data" / "postmaster.pid"
        while not (state.exists() and "ready" in state.read_text()):
            if self.process.poll() is not None:
                raise RuntimeError(self.log)
            time.sleep(0.02)

    def stop(self, *, crash=False):
        """After a crash, the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self.process.wait()

    def new_database(self, options=""):
        name = f"db{next(self._numbers)}"
        self.administer(f"CREATE DATABASE {name} OWNER bot {options}")
        return f"postgresql://bot:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_schema(self):
        """As good as a database of its own, and much quicker to make."""
        name = f"schema{next(self._numbers)}"
        rows(self._shared, f"CREATE SCHEMA {name}")
        return f"{self._shared}?options=-csearch_path%3D{name}"

    def administer(self, statement):
        url = f"postgresql://admin:{self._admin_password}@127.0.0.1:{self.port}/postgres"
        return rows(url, statement)

    def _spawn(self, program, *arguments):
        command = programs() / program, "-D", "data", *arguments
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=log
            )


@contextmanager
def connected(url):
    """A connection that takes the store's spelling of SQL, and commits each statement."""
    import psycopg

    from runtime.store.engines.postgres_dialect import PostgresConnection

    with psycopg.connect(url, autocommit=True) as server:
        yield PostgresConnection(server)


def rows(url, statement, *values):
    with connected(url) as db:
        return db.execute(statement, values).fetchall()
