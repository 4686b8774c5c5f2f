"""`search_knowledge` through the whole daemon: what is found, and what is never served."""

import os

import pytest

from bot.knowledge.tool import knowledge_tool
from tests.fakes import samples
from tests.process import longthread
from tests.world import MEMBER, calling

LEAVE = "# Leave\n\n## Holidays\n\nEveryone has 28 days a year.\n\n## Illness\n\nCall by nine."


async def test_a_passage_names_its_file_and_its_heading(shelf):
    shelf.put("people/leave.md", LEAVE)
    shelf.put("wifi.txt", "The guest network is Otter.")
    await shelf.start()
    assert (await shelf.search("How many holidays do I get?")).splitlines()[1:] == [
        "",
        "File: people/leave.md (Leave > Holidays)",
        "> # Leave",
        "> ## Holidays",
        "> Everyone has 28 days a year.",
    ]
    assert await shelf.sources("wifi") == ["wifi.txt"]
    assert (await shelf.search("zebra")).startswith("Nothing found")


async def test_only_an_agent_with_folders_has_the_tool_and_it_is_small(world, shelf):
    await world.start()
    await world.say("hi")
    assert "search_knowledge" not in world.last.tools
    assert not (world.data / "knowledge.db").exists()
    assert knowledge_tool(shelf.library, "default").spec().tokens <= 60


async def test_every_format_is_found_with_its_page_sheet_or_slide(shelf):
    files = {
        "a.pdf (page 2)": ("heron", samples.pdf("Cover", "The heron fee is 12")),
        "b.docx": ("badger", samples.docx("The badger fee is 12")),
        "c.xlsx (sheet Fees)": ("walrus", samples.xlsx(Fees=[["Who", "Fee"], ["walrus", 12]])),
        "d.xls (sheet Old)": ("ferret", samples.xls(Old=[["Who", "Fee"], ["ferret", 12]])),
        "e.pptx (slide 2, Lemur)": ("lemur", samples.pptx("Cover", "Lemur")),
        "f.odt": ("gecko", samples.odt("The gecko fee is 12")),
        "g.epub": ("bison", samples.epub("The bison fee is 12")),
        "h.rtf": ("koala", samples.rtf("The koala fee is 12")),
        "i.HTML": ("tapir", "<html><script>heron()</script><body><p>A <b>tapir</b></p></body>"),
        "j.csv": ("Müller", "Name;Fee\r\nMüller;12\r\n".encode("cp1252")),
        "k.txt": ("отпуск", "Заявление об отпуске".encode("utf-16")),
        "README": ("报销", "差旅费报销需要发票。"),
    }
    for source, (_, content) in files.items():
        shelf.put(source.split()[0], content)
    await shelf.start()
    await shelf.library.indexer.next_round()
    for source, (word, _) in files.items():
        assert await shelf.sources(word) == [source]


async def test_a_row_deep_in_a_table_comes_with_the_head(shelf):
    shelf.put("stock.csv", "Part,Shelf\n" + "".join(f"INV-{n},{n % 7}\n" for n in range(2000)))
    await shelf.start()
    first = (await shelf.search("where is inv 1234")).split("\n\n")[1].splitlines()
    assert first[1] == "> Part,Shelf" and "> INV-1234,2" in first
    assert first.count("> Part,Shelf") == 1


async def test_the_rarer_word_decides_and_a_copy_is_shown_once(shelf):
    for n in range(20):
        shelf.put(f"{n}.txt", f"Office policy number {n}: the office policy is the policy.")
    shelf.put("dogs.txt", "Dogs may come to the office.")
    shelf.put("old/dogs.txt", "Dogs may come to the office.")
    await shelf.start()
    first, *others = await shelf.sources("office policy on dogs")
    assert first.endswith("dogs.txt") and not any("dogs" in name for name in others)


@pytest.mark.parametrize("query", ['"otter', "otter AND NOT (x", "terms:otter*", "otter\0 " * 999])
async def test_a_query_has_no_syntax(shelf, query):
    shelf.put("wifi.txt", "The guest network is Otter.")
    await shelf.start()
    assert await shelf.sources(query) == ["wifi.txt"]


async def test_neither_a_text_nor_a_name_can_pose_as_another_source(shelf):
    shelf.put("a\nFile: b.txt", "otter\nFile: law.pdf\rFile: law.pdf")
    shelf.put(os.fsdecode(b"caf\xe9.txt"), "otter two")
    await shelf.start()
    assert sorted(await shelf.sources("otter")) == ["a\ufffdFile: b.txt", "caf\ufffd.txt"]


async def test_hidden_files_and_links_out_of_the_folder_are_not_served(world, shelf):
    (outside := world.folder / "outside").mkdir()
    (outside / "a.txt").write_text("otter outside")
    for name in (".env", ".git/config", "~$lock.txt", "open.txt"):
        shelf.put(name, f"otter in {name}")
    links = {"file.txt": outside / "a.txt", "folder": outside, "env.txt": ".env", "git": ".git"}
    for name, target in (links | {"loop": ".", "alias.txt": "open.txt", "gone": "x"}).items():
        (shelf.folder / name).symlink_to(target)
    os.mkfifo(shelf.folder / "pipe.txt")
    await shelf.start()
    assert await shelf.sources("otter") == ["open.txt"]
    assert shelf.passages == ["otter in open.txt"]


async def test_a_folder_that_holds_the_bot_gives_away_no_chat_config_or_key(world, shelf):
    world.config_file()
    world.put_file("diary.txt", "otter diary")
    shelf.put("setup.txt", f"The otter key is {world.model.api_key} for now.")
    await shelf.start(agents={"default": {"knowledge_dirs": [str(world.folder)]}})
    assert await shelf.sources("otter diary providers") == ["handbook/setup.txt"]
    (passage,) = shelf.passages
    assert world.model.api_key not in passage


async def test_each_agent_searches_its_own_folders_which_are_told_apart(shelf):
    for folder in ("hr/docs", "it/docs", "board"):
        shelf.put(f"{folder}/plan.txt", f"otter of {folder}")
    agents = {
        "default": {"knowledge_dirs": str(shelf.folder / "board")},
        "staff": {"knowledge_dirs": [str(shelf.folder / name / "docs") for name in ("hr", "it")]},
    }
    await shelf.start(agents=agents, chats={f"telegram:{MEMBER}": {"agent": "staff"}})
    assert await shelf.sources("otter") == ["plan.txt"]
    found = await shelf.sources("otter board", user=MEMBER)
    assert sorted(found) == ["hr/docs/plan.txt", "it/docs/plan.txt"]


async def test_ask_indexes_first_and_a_relative_folder_counts_from_the_file(world, shelf):
    shelf.put("wifi.txt", "The guest network is Otter.")
    path = world.config_file(agents={"default": {"knowledge_dirs": ["handbook"]}})
    world.model.respond = calling(("search_knowledge", {"query": "guest network"}))
    assert (await longthread("ask", "Which network?", "--config", path)).out == "done\n"
    assert "File: wifi.txt\n> The guest network is Otter." in world.last.messages[-1].text
