"""The index follows the folders and the configuration, and can always be rebuilt."""

import asyncio
import os

import pytest

from bot.knowledge import indexer, library, reading
from tests.fakes.waiting import until


@pytest.fixture
def reads(monkeypatch):
    """The names that the reader is given. While `open` is clear, it waits."""

    class Reads(list):
        open = asyncio.Event()

    async def read_document(data, name, **options):
        names.append(name)
        await names.open.wait()
        return await real(data, name, **options)

    names, real = Reads(), reading.read_document
    names.open.set()
    monkeypatch.setattr(reading, "read_document", read_document)
    return names


async def test_files_that_appear_change_and_go_are_followed_with_no_search(world, shelf):
    def indexed(*passages):
        def is_so():
            world.clock.advance(indexer.SHORTEST_REST)
            return shelf.passages == [*passages]

        return until(is_so)

    await shelf.start()
    path = shelf.put("new/a.txt", "otter")
    await indexed("otter")
    shelf.put("new/a.txt", "herons")
    await indexed("herons")
    path.unlink()
    await indexed()


async def test_a_search_sees_a_change_at_once_even_if_size_and_date_are_kept(shelf):
    path = shelf.put("fee.txt", "The fee is 12.")
    await shelf.start()
    assert "is 12" in await shelf.search("fee")
    before = path.stat()
    path.write_text("The fee is 15.")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "is 15" in await shelf.search("fee")
    path.rename(shelf.folder / "price.txt")
    assert await shelf.sources("fee") == ["price.txt"]


async def test_a_large_folder_is_listed_again_if_a_file_found_has_changed(shelf, monkeypatch):
    monkeypatch.setattr(library, "MANY_FILES", 1)
    shelf.put("fee.txt", "The fee is 12.")
    old = shelf.put("old.txt", "The fee was 10.")
    await shelf.start()
    await until(lambda: len(shelf.passages) == 2)
    shelf.put("new.txt", "otter")
    assert await shelf.sources("otter") == []
    shelf.put("fee.txt", "The fee is 150.")
    old.unlink()
    assert (await shelf.search("fee")).endswith("]\n\nFile: fee.txt\n> The fee is 150.")
    assert await shelf.sources("otter") == ["new.txt"]


async def test_chats_are_answered_while_a_file_is_being_read(world, shelf, reads, monkeypatch):
    monkeypatch.setattr(library, "PATIENCE", 0.01)
    shelf.put("fee.txt", "The fee is 12.")
    reads.open.clear()
    await shelf.start()
    await until(lambda: reads)
    assert await world.say("hi") == ["re: hi"]
    assert "Indexing is incomplete, with 1 file(s) still to read" in await shelf.search("fee")
    reads.open.set()
    await until(lambda: shelf.passages)
    shelf.put("fee.txt", "The fee is 150.")
    reads.open.clear()
    result = await shelf.search("fee")
    assert "Indexing is incomplete" in result and "is 12" not in result


async def test_a_restart_reads_only_what_has_changed(world, shelf, reads):
    for name in ("same.txt", "touched.txt", "edited.txt"):
        shelf.put(name, f"otter {name}")
    shelf.put("broken.docx", b"PK\0\0\xff")
    await shelf.start()
    await shelf.library.indexer.next_round()
    await world.stop()
    reads.clear()
    (shelf.folder / "touched.txt").touch()
    shelf.put("edited.txt", "heron")
    await world.restart()
    assert sorted(await shelf.sources("otter")) == ["same.txt", "touched.txt"]
    assert reads == ["edited.txt"]


async def test_a_reload_adds_replaces_and_drops_folders(world, shelf):
    shelf.put("a/one.txt", "otter")
    shelf.put("b/two.txt", "heron")
    await world.start()
    for folder, word, file in (("a", "otter", "one.txt"), ("b", "heron", "two.txt")):
        await shelf.reload(agents={"default": {"knowledge_dirs": [str(shelf.folder / folder)]}})
        await until(lambda word=word: shelf.passages == [word])
        assert await shelf.sources("otter heron") == [file]
    await shelf.reload()
    await until(lambda: not (world.data / "knowledge.db").exists())
    await world.say("hi")
    assert "search_knowledge" not in world.last.tools


async def test_a_folder_that_is_away_is_named_and_not_read_again_later(world, shelf, reads):
    shelf.put("a.txt", "otter")
    await shelf.start()
    await until(lambda: shelf.passages)
    away = shelf.folder.rename(world.folder / "away")
    result = await shelf.search("otter")
    assert "The folder handbook cannot be read" in result and "a.txt" not in result
    assert (await world.health())[0] == 200
    away.rename(shelf.folder)
    assert await shelf.sources("otter") == reads == ["a.txt"]


@pytest.mark.parametrize("damage", ["deleted", "overwritten", "cut"])
async def test_a_lost_or_damaged_index_is_rebuilt(world, shelf, damage):
    shelf.put("a.txt", "otter")
    await shelf.start()
    assert await shelf.sources("otter") == ["a.txt"]
    index = world.data / "knowledge.db"
    assert index.stat().st_mode & 0o777 == 0o600
    if damage == "deleted":
        index.unlink()
    else:
        index.write_bytes(index.read_bytes()[:5000] if damage == "cut" else b"nonsense" * 999)
    assert await shelf.sources("otter") == ["a.txt"]


async def test_an_index_that_cannot_be_written_stops_no_chat(world, shelf, monkeypatch):
    monkeypatch.setattr(library, "PATIENCE", 0.01)
    shelf.put("a.txt", "otter")
    (world.data / "knowledge.db").mkdir(parents=True)
    await shelf.start()
    assert await world.say("hi") == ["re: hi"]
    assert "cannot be searched just now" in await shelf.search("otter")
    (world.data / "knowledge.db").rmdir()
    await until(lambda: world.clock.advance(1) or shelf.passages)
