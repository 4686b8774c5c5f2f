import json
import os

import pytest

from runtime.messages import ToolCall
from runtime.tools import default_tools
from runtime.tools.base import ToolContext
from runtime.tools.workspace import BLOCK, Workspace


@pytest.fixture
def workspace(tmp_path):
    made = Workspace.of("telegram:1", tmp_path / "workspaces", 10 * BLOCK)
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


@pytest.mark.parametrize(
    "path",
    [
        "../other/x",
        "{tmp}/secret",
        "link",
        "up/secret",
        "a\0b",
        "loop",
        "loop/../link",
        "loop/../up/secret",
    ],
)
@pytest.mark.parametrize(
    ("tool", "more"), [("read_file", {}), ("list_files", {}), ("write_file", {"content": "!"})]
)
async def test_no_path_leads_outside(use, workspace, tmp_path, path, tool, more):
    (tmp_path / "secret").write_text("hidden")
    (workspace.root / "link").symlink_to(tmp_path / "secret")
    (workspace.root / "up").symlink_to(tmp_path)
    (workspace.root / "loop").symlink_to("loop")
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
        ("delete_file", '{"path": "."}', "Name a file"),
        ("delete_file", '{"path": "a/.."}', "Name a file"),
        ("delete_file", '{"path": "../x"}', "outside the workspace"),
        ("delete_file", '{"path": "missing"}', "No such file"),
        ("send_file", '{"path": "twice"}', "no chat"),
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


async def test_links_and_pipes_are_listed_replaced_and_deleted_as_themselves(
    use, workspace, tmp_path
):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "secret").write_text("hidden")
    (workspace.root / "d").mkdir()
    for link in ("link", "d/link"):
        (workspace.root / link).symlink_to(tmp_path / "kept")
    os.mkfifo(workspace.root / "pipe")
    assert (await use("list_files")).text == "d/\nlink (link)\npipe (special file)"
    await use("write_file", path="pipe", content="x")
    await use("delete_file", path="link")
    await use("delete_file", path="d")
    assert (await use("list_files")).text == "pipe (1 bytes)"
    assert (tmp_path / "kept" / "secret").exists()


def test_a_link_that_appears_after_the_check_is_not_followed(workspace, tmp_path):
    folder = workspace.locate("d")
    folder.symlink_to(tmp_path)
    with pytest.raises(NotADirectoryError), workspace.opened(folder, create=True):
        pass


async def test_an_edited_script_stays_executable(use, workspace):
    await use("write_file", path="run", content="a")
    (workspace.root / "run").chmod(0o700)
    await use("edit_file", path="run", old_text="a", new_text="b")
    assert (workspace.root / "run").stat().st_mode & 0o100


async def test_empty_files_fill_the_quota_and_deleting_makes_room(use):
    results = [await use("write_file", path=f"d/{n}", content="") for n in range(10)]
    assert [result.is_error for result in results] == [False] * 9 + [True]
    assert "workspace is full" in results[-1].text
    assert not (await use("write_file", path="d/0", content="same room")).is_error
    assert (await use("edit_file", path="d/0", old_text="same", new_text="x" * BLOCK)).is_error
    await use("delete_file", path="d")
    assert not (await use("write_file", path="big", content="x" * 10 * BLOCK)).is_error


async def test_folders_count_and_a_refused_write_leaves_none(use):
    assert "is full" in (await use("write_file", path="d/" * 10 + "f", content="")).text
    assert (await use("list_files")).text == "(empty)"


async def test_null_stands_for_an_argument_that_is_left_out(use):
    await use("write_file", path="a", content="text", mode=None)
    assert (await use("read_file", path="a", offset=None)).text == "text"
    assert (await use("list_files", path=None)).text == "a (4 bytes)"
    assert (await use("list_files", raw="null")).text == "a (4 bytes)"
    assert "content: Field required" in (await use("write_file", path="a", content=None)).text


async def test_deleting_a_folder_follows_no_link_at_any_depth(use, workspace, tmp_path):
    (kept := tmp_path / "outside" / "kept").parent.mkdir()
    kept.touch()
    (inner := workspace.root / "a" / "b" / "c").mkdir(parents=True)
    for folder in (inner, inner.parent, inner.parent.parent):
        (folder / "link").symlink_to(kept.parent)
    assert not (await use("delete_file", path="a")).is_error
    assert (kept.exists(), workspace.used()) == (True, 0)
