"""What `doctor` says of the knowledge folders."""

import pytest

from bot.checks import knowledge
from tests.bot.checks.test_doctor import findings
from tests.fakes import samples


async def report(shelf, **options):
    lines = await findings(shelf.world, **{"agents": shelf.agents} | options)
    found = (line for line in lines if line.split()[1] == "knowledge:")
    return "\n".join(found).replace(str(shelf.folder), "~")


@pytest.mark.parametrize("indexed", [False, True])
async def test_each_file_that_cannot_be_read_is_named_with_the_cause(world, shelf, indexed):
    faults = {
        "locked.pdf": (samples.pdf("x", password="pw"), "it is protected by a password"),
        "sub/broken.docx": (b"PK\3\4\0\xff", "it is damaged"),
        "empty.txt": (b"", "it is empty"),
        "huge.txt": (b"x" * 1_000_001, "it is larger than 1 MB (media.max_file_mb)"),
        "scan.pdf": (samples.scanned_pdf(100), "it is a scan, with no text"),
    }
    for name, (content, _) in faults.items():
        shelf.put(name, content)
    shelf.put("good.txt", "otter")
    shelf.put("mixed.pdf", samples.scanned_pdf("Some words", 100))
    shelf.put(".hidden", b"\0\xff")
    (shelf.folder / "out").symlink_to(world.folder)
    if indexed:
        await shelf.start(media={"max_file_mb": 1})
        await shelf.library.indexer.next_round()
        await world.stop()
    text = await report(shelf, media={"max_file_mb": 1})
    for name, (_, cause) in faults.items():
        assert f"warning knowledge: ~/{name} is not read: {cause}." in text
    assert "~/out is not read: it is a link that leaves the folder." in text
    assert "~/mixed.pdf is read in part: 1 of its pages are scans" in text
    assert "ok knowledge: ~ has 2 document(s)" in text and ".hidden" not in text
    assert world.data.exists() == indexed


async def test_files_with_one_cause_share_a_line(shelf, monkeypatch):
    monkeypatch.setattr(knowledge, "MOST_NAMED", 2)
    for name in "abcde":
        shelf.put(f"{name}.png", samples.picture())
    pictures, last = (await report(shelf)).splitlines()
    assert "~/a.png is not read" in pictures and "goes for b.png, c.png and 2 more." in pictures
    assert "has no document that can be read" in last


async def test_a_missing_folder_fails_and_a_denied_tool_warns(shelf):
    shelf.folder.rmdir()
    shelf.agents["default"]["tools"] = {"deny": ["search_knowledge"]}
    text = await report(shelf)
    assert "failed knowledge: The folder ~ cannot be used: No such file or directory." in text
    assert "warning knowledge: The agent default has knowledge_dirs, but may not search" in text
