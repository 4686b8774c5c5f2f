"""What a daemon leaves in data_dir for its callers: the token, and where it listens."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.config.settings import Settings
from runtime.errors import StartError
from runtime.store.lock import exclusive, make_private


def token_file(settings: Settings) -> Path:
    return settings.data_dir / "gateway.token"


def token_of(settings: Settings, *, create: bool = False) -> str:
    """The configured token, else the one in data_dir.

    Only the daemon, under its lock, may pass `create`.
    """
    if settings.gateway.token:
        return settings.gateway.token.get_secret_value()
    path = token_file(settings)
    try:
        token = path.read_text(errors="replace").strip() if path.exists() else ""
        if create:
            path.touch(mode=0o600)
            make_private(path)
            if not token:
                path.write_text((token := secrets.token_urlsafe(32)) + "\n")
    except OSError as error:
        raise StartError(f"Cannot use the gateway's token in {path}: {error.strerror}.") from None
    if not token:
        raise StartError(f"{path} holds no token. Set gateway.token as the daemon has it.")
    return token


@contextmanager
def announcing(data_dir: Path, address: str) -> Iterator[None]:
    """Publish the gateway's address in a lock file.

    The address counts only while the file is locked, so a killed daemon's misleads nobody.
    """
    path = data_dir / "locks" / "gateway.lock"
    try:
        path.touch(mode=0o600)
        path.write_text(address)
    except OSError as error:
        raise StartError(f"Cannot write to data_dir {data_dir}: {error.strerror}.") from None
    with exclusive(data_dir, "gateway"):
        yield


def held(data_dir: Path, name: str) -> str | None:
    """The text of a lock's file if a process holds it, and otherwise None."""
    path = data_dir / "locks" / f"{name}.lock"
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return path.read_text()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StartError(f"Cannot read {path}: {error.strerror}.") from None
    return None
