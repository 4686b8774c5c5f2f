"""A real PostgreSQL server on loopback, for the tests and the benchmarks."""

import importlib.util
import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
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
        self._run("initdb", "--username=admin", *options.split())
        with (self._folder / "data" / "postgresql.conf").open("a") as conf:
            conf.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\n")
            conf.write(f"unix_socket_directories = ''\nfsync = {self._durable}\n")
        self.start()
        self.administer(f"CREATE USER bot PASSWORD '{PASSWORD}'")
        self._shared = self.new_database()
        return self

    def __exit__(self, *exception):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        self._scratch.cleanup()

    @property
    def pid(self):
        return int((self._folder / "data" / "postmaster.pid").read_text().split()[0])

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log=log")

    def stop(self, mode="fast"):
        """`immediate` is like a crash: the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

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

    def _run(self, program, *arguments):
        command = programs() / program, "--pgdata=data", *arguments
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert not done.returncode, done.stdout + done.stderr


def rows(url, statement, *values):
    import psycopg

    from runtime.store.engines.postgres_dialect import PostgresConnection

    with psycopg.connect(url, autocommit=True) as server:
        return PostgresConnection(server).execute(statement, values).fetchall()
