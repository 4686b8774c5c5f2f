import json
import os

import pytest

from runtime.messages import ToolCall
from runtime.tools import default_tools
from runtime.tools.base import ToolContext
from runtime.tools.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    made = Workspace.of("telegram:1", tmp_path / "workspaces")
    made.root.mkdir(parents=True)
    return made


@pytest.fixture
def use(workspace):
    async def use(name, raw=None, **arguments):
        call = ToolCall("1", name, json.dumps(arguments) if raw is None else raw)
        return await default_tools().run(call, ToolContext(workspace))

    return use


async def test_write_edit_read_and_list(use):
    await use("write_file", path="notes/a.txt", content="olá\r\nworld")
    await use("edit_file", path="notes/a.txt", old_text="world", new_text="mundo")
    assert (await use("read_file", path="notes/a.txt")).text == "olá\r\nmundo"
    assert (await use("read_file", path="notes/a.txt", offset=5)).text == "mundo"
    assert (await use("list_files", raw="")).text == "notes/"
    assert (await use("list_files", path="notes")).text == "a.txt (11 bytes)"


@pytest.mark.parametrize("path", ["../other/x", "{tmp}/secret", "link", "up/secret", "a\0b"])
@pytest.mark.parametrize(("tool", "more"), [("read_file", {}), ("write_file", {"content": "!"})])
async def test_no_path_leads_outside(use, workspace, tmp_path, path, tool, more):
    (tmp_path / "secret").write_text("hidden")
    (workspace.root / "link").symlink_to(tmp_path / "secret")
    (workspace.root / "up").symlink_to(tmp_path)
    result = await use(tool, path=path.format(tmp=tmp_path), **more)
    assert result.is_error
    assert "outside the workspace" in result.text
    assert (tmp_path / "secret").read_text() == "hidden"


@pytest.mark.parametrize(
    ("name", "arguments", "says"),
    [
        ("read_file", '{"path": "missing"}', "no file"),
        ("read_file", '{"path": "binary"}', "not UTF-8"),
        ("read_file", '{"path": "pipe"}', "no file"),
        ("read_file", "{}", "path: Field required"),
        ("read_file", '{"path": ', "Invalid JSON"),
        ("read_file", "[]", "should be an object"),
        ("write_file", '{"path": ".", "content": ""}', "is a folder"),
        ("write_file", '{"path": "twice/x", "content": ""}', "Not a directory"),
        ("edit_file", '{"path": "twice", "old_text": "a", "new_text": ""}', "occurs 2 times"),
        ("list_files", '{"path": "twice"}', "no folder"),
        ("launch", "{}", "Tools: read_file, "),
    ],
)
async def test_a_bad_call_gets_an_error_that_names_no_host_path(
    use, workspace, name, arguments, says
):
    (workspace.root / "binary").write_bytes(b"\xff\xfe")
    (workspace.root / "twice").write_text("aa")
    os.mkfifo(workspace.root / "pipe")
    result = await use(name, raw=arguments)
    assert result.is_error
    assert says in result.text
    assert "workspaces" not in result.text
