"""Confining a command to a workspace, with bubblewrap."""

import asyncio
import tempfile
from pathlib import Path

from runtime.system.process import inherited, running

HOME = "/workspace"
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

_PROGRAMS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SETTINGS = (
    *("alternatives", "fonts", "hosts", "ld.so.cache", "localtime", "nsswitch.conf"),
    *("resolv.conf", "ssl/certs", "ssl/cert.pem", "ca-certificates", "pki/ca-trust"),
    "pki/tls/certs",
)
# Not all of /usr or /etc: applications and their secrets live in /usr/src and /usr/local/etc.
SHOWN = (
    *(f"{top}/{name}" for top in ("", "/usr", "/usr/local") for name in _PROGRAMS),
    *(f"/etc/{name}" for name in _SETTINGS),
)


def confined(folder: Path, *, network: bool = False, hidden: Path | None = None) -> list[str]:
    """The words to put before a command. `hidden` stays unseen even inside a system folder."""
    words = ["bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--share-net"] if network else []
    words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in SHOWN:
        words += ["--ro-bind-try", path, path]
        if hidden and hidden.is_relative_to(real := Path(path).resolve()):
            words += ["--tmpfs", str(path / hidden.relative_to(real))]
    words += ["--bind", str(folder), HOME, "--chdir", HOME, "--remount-ro", "/"]
    return [*words, "--setenv", "HOME", HOME, "--setenv", "PATH", PATH, "--"]


async def problem() -> str | None:
    """Why commands cannot be confined here, or None if they can."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            command = [*confined(Path(folder)), "/bin/sh", "-c", ":"]
            async with asyncio.timeout(20), running(command, inherited(), 10_000) as child:
                await child.finished.wait()
    except FileNotFoundError:
        return "bubblewrap (bwrap) is not installed"
    except OSError as error:
        return f"bubblewrap cannot be run: {error.strerror or 'it did not end'}"
    return f"bubblewrap fails here: {child.text or child.code}" if child.code else None
