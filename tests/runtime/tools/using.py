import fcntl
import json
from pathlib import Path

import pytest

from runtime.messages import ToolCall
from runtime.tools import default_tools
from runtime.tools.base import ToolContext
from runtime.tools.builtin import sandbox
from runtime.tools.settings import ToolSettings
from runtime.tools.workspace import Workspace


def box(**settings):
    return default_tools(ToolSettings(**settings))


async def call(tools, name, context=None, **arguments):
    context = context or ToolContext(Workspace(Path("/unused")))
    return await tools.run(ToolCall("1", name, json.dumps(arguments)), context)


async def use_sandbox(wanted, folder, monkeypatch):
    """Skip if it is wanted and cannot run. If it is not, put a failing bwrap first on the path."""
    if not wanted:
        (stub := folder / "bin" / "bwrap").parent.mkdir()
        stub.write_text('#!/bin/sh\necho >> "$0.runs"; echo no namespaces; exit 1')
        stub.chmod(0o755)
        monkeypatch.setenv("PATH", str(stub.parent), prepend=":")
    elif problem := await sandbox.problem():
        pytest.skip(problem)


# Its child holds a lock for as long as it lives, which shows across a sandbox's walls.
LINGERS = "flock lock sh -c 'touch started; sleep 100' & until [ -e started ]; do sleep .01; done"


def lingering(folder):
    with (folder / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
