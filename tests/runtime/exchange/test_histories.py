"""Reading other programs' exports."""

import gzip
import io
import json
import tracemalloc
import zipfile
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.exchange.histories import stream
from runtime.exchange.histories.parts import parts_of_file, parts_of_folder
from runtime.exchange.histories.reading import read_history, recognise
from runtime.exchange.histories.routing import chosen, entries_for, routed
from runtime.exchange.histories.shapes import Reading
from runtime.exchange.histories.spool import Spool
from runtime.exchange.source import BadFile
from runtime.messages import Kind
from runtime.tokens import well_formed
from tests.runtime.exchange import exports as x
from tests.runtime.exchange.exports import MARCH_2021, saved, telegram_chat, telegram_message

NOW = MARCH_2021 * 1.1
GROUP = "telegram:-1001234567890"
TALK = telegram_chat([telegram_message(1, "Olá 🌱"), telegram_message(2, "hi", 1003, "Bob")])


def read(export, session="", chats=(), parts=None):
    """The entries for each session."""
    data = export if isinstance(export, bytes) else saved(export)
    parts = parts or parts_of_file(io.BytesIO(data))
    program = recognise(parts)
    with closing(Spool()) as spool:
        reading = Reading(spool, ZoneInfo("Europe/Berlin"), frozenset({"telegram:42"}), NOW)
        read_history(parts, program, reading, lambda _: None)
        taken = chosen(spool.chats, chats, session, has_one_user=program.has_one_user)
        return {
            session_id: [*entries_for(session_id, shares, spool)]
            for session_id, shares in routed(taken, session).items()
        }


def texts(export, session="console:main", **options):
    return [entry.text for entry in read(export, session, **options)[session]]


def test_telegram_keeps_ids_names_and_times():
    messages = [
        x.telegram_service(1, "create_group"),
        {"id": 2, "type": "unsupported"},
        telegram_message(3, "one"),
        telegram_message(4, "two", 42, "Our bot"),
        telegram_message(5, "three", name=None),
        telegram_message(6, "four", name="Allotment", from_id="channel1234567890", author="Mod"),
        {"id": 7, "date": "2021-03-01T13:00:00", "from": "Old", "from_id": 1005, "text": "five"},
    ]
    found = read(telegram_chat(messages))[GROUP]
    assert [(e.kind, e.source, e.speaker, e.at - MARCH_2021) for e in found] == [
        (Kind.CONTEXT, "telegram:1002", "Ann", 180),
        (Kind.ASSISTANT, "telegram:42", "Our bot", 240),
        (Kind.CONTEXT, "telegram:1002", "Deleted Account", 300),
        (Kind.CONTEXT, GROUP, "Mod", 360),
        (Kind.CONTEXT, "telegram:1005", "Old", 0),
    ]


PLAIN = {"type": "plain", "text": "Beds"}
LINK = {"type": "text_link", "text": "plan", "href": "https://example.org/p"}
BLOCKS = [
    {"type": "heading", "text": PLAIN},
    {"type": "paragraph", "text": {"type": "concat", "text": [PLAIN, " ", LINK]}},
    {"type": "table", "rows": [{"cells": [{"text": PLAIN}, {"text": PLAIN}]}]},
]


@pytest.mark.parametrize(
    ("text", "fields", "expected"),
    [
        (["a ", {"type": "bold", "text": "b"}, " ", LINK], {}, "a b plan (https://example.org/p)"),
        ("look", {"photo": "(File not included.)"}, "look\n[photo]"),
        ("", {"file": "f", "media_type": "sticker", "sticker_emoji": "👍"}, "[sticker: 👍]"),
        ("", {"file": "f", "media_type": "voice_message"}, "[voice message]"),
        ("", {"file": "f", "file_name": "rota.pdf"}, "[file: rota.pdf]"),
        ("", {"poll": {"question": "When?", "answers": [{"text": "Mon"}]}}, "[poll: When?, Mon]"),
        ("", {"location_information": {"latitude": 1.5, "longitude": 2}}, "[location: 1.5, 2]"),
        ("a\nb", {"forwarded_from": "Cy"}, "[Forwarded from Cy:]\n> a\n> b"),
        (
            None,
            {"rich_message": {"blocks": BLOCKS}},
            "Beds\nBeds plan (https://example.org/p)\nBeds | Beds",
        ),
    ],
)
def test_what_a_telegram_message_says(text, fields, expected):
    assert texts(telegram_chat([telegram_message(1, text, **fields)])) == [expected]


def test_a_telegram_chat_names_the_session_that_a_bot_has_for_it():
    mine = [telegram_message(1, "hello", 77, "Other bot"), telegram_message(2, "hi")]
    assert [*read(telegram_chat(mine, kind="private_group", number=500))] == ["telegram:-500"]
    direct = read(telegram_chat(mine, kind="bot_chat", number=77))["telegram:1002"]
    assert [entry.kind for entry in direct] == [Kind.ASSISTANT, Kind.CONTEXT]
    with pytest.raises(BadFile, match="--session"):
        read(telegram_chat(mine, kind="personal_chat", number=77))


def test_an_export_from_before_2021_has_the_same_ids():
    said = {"id": 1, "type": "message", "date": "2020-05-01T13:00:00", "text": "hi"}
    messages = [said | {"from_id": 2**32 + 1002}, said | {"from_id": 2**33 + 1234567890}]
    found = read(telegram_chat(messages, number=2**33 + 1234567890))[GROUP]
    assert [entry.source for entry in found] == ["telegram:1002", GROUP]
    recent = telegram_chat([telegram_message(1, "hi", from_id=2**32 + 1002)])
    assert read(recent)[GROUP][0].source == f"telegram:{2**32 + 1002}"


def test_telegrams_own_escapes_for_control_characters():
    data = saved(telegram_chat([telegram_message(1, "a<>b \\x0C")])).replace(b"<>", rb"\x0C\x1b")
    assert texts(data) == ["a\x0c\x1bb \\x0C"]


def test_each_topic_of_a_forum_is_a_session():
    forum = telegram_chat(
        [
            x.telegram_service(7, "topic_created", title="Seeds"),
            telegram_message(8, "in it", reply_to_message_id=7),
            telegram_message(9, "general"),
            telegram_message(10, "reply in it", reply_to_message_id=8),
            telegram_message(11, "general reply", reply_to_message_id=9),
        ]
    )
    assert [*read(forum)] == [GROUP, f"{GROUP}:7"]
    assert texts(forum, GROUP) == ["general", "general reply"]
    assert texts(forum, f"{GROUP}:7") == ["in it", "reply in it"]
    assert len(texts(forum)) == 4
    with pytest.raises(BadFile, match="no topic 8, only 7"):
        read(forum, f"{GROUP}:8")


def test_of_a_whole_account_only_the_named_chats_are_taken():
    private = telegram_chat([telegram_message(1, "private")], "Bob", "personal_chat", 1003)
    old = telegram_chat([telegram_message(1, "old")], "Allotment 2019", "private_group", 500)
    account = x.telegram_account(private, TALK, left=[old])
    for session in ("", "console:main", "telegram:1003"):
        with pytest.raises(BadFile, match=r"3 chats.*'Allotment' \(id 1234567890, 2 messages\)"):
            read(account, session)
    assert read(account, GROUP) == read(account, chats=["allotment"]) == read(TALK)
    assert {*read(account, chats=["1234567890", "-500"])} == {GROUP, "telegram:-500"}
    assert texts(account, chats=["BOB"]) == ["private"]
    for name, cause in (("allot", "fits 2 chats"), ("Cy", "no chat 'Cy'")):
        with pytest.raises(BadFile, match=cause):
            read(account, chats=[name])


def test_discord():
    bot, embed = x.discord_user(42, "lt", "Long Thread", bot=True), {"title": "Rain", "fields": []}
    messages = [
        x.discord_message(0, "Joined the server.", type="GuildMemberJoin"),
        x.discord_message(1, "@Long Thread weather?", mentions=[bot], embeds=[embed]),
        x.discord_message(2, "", bot, type="20", embeds=[embed]),
        x.discord_message(3, "", x.discord_user(3003, "bob"), attachments=[{"fileName": "a.png"}]),
        x.discord_message(4, "", forwardedMessage={"content": "news"}),
    ]
    found = read(x.discord_channel(messages))["discord:2002"]
    assert [(e.kind, e.source, e.speaker, e.text, e.at - MARCH_2021) for e in found] == [
        (Kind.CONTEXT, "discord:3002", "Ann", "weather?", 60.25),
        (Kind.ASSISTANT, "discord:42", "Long Thread", "Rain", 120.25),
        (Kind.CONTEXT, "discord:3003", "bob", "[file: a.png]", 180.25),
        (Kind.CONTEXT, "discord:3002", "Ann", "[Forwarded:]\n> news", 240.25),
    ]


def test_a_discord_server_comes_as_a_folder_of_channels_in_parts(tmp_path):
    first, second, third = (x.discord_message(n, f"m{n}") for n in (1, 2, 3))
    other = x.discord_channel([first]) | {"channel": {"id": "2003", "name": "seeds"}}
    files = {
        "Gardeners - general [2002].json": x.discord_channel([first, second]),
        "Gardeners - general [2002] [part 2].json": x.discord_channel([second, third]),
        "Gardeners - seeds [2003] (after 2021-01-01).json": other,
        "._Gardeners - seeds [2003].json": b"\0",
    }
    for parts in unpacked_and_not(files, tmp_path):
        found = {chat: [e.text for e in said] for chat, said in read(b"", parts=parts).items()}
        assert found == {"discord:2002": ["m1", "m2", "m3"], "discord:2003": ["m1"]}
        assert texts(b"", "discord:2002", parts=parts) == found["discord:2002"]
        assert texts(b"", chats=["general"], parts=parts) == found["discord:2002"]
        with pytest.raises(BadFile, match="2 chats"):
            read(b"", "console:main", parts=parts)


def unpacked_and_not(files, folder):
    data = io.BytesIO(x.zipped(files))
    with zipfile.ZipFile(data) as archive:
        archive.extractall(folder)
    return parts_of_folder(folder), parts_of_file(data)


def branched(current):
    node, at = x.chatgpt_node, MARCH_2021
    spoken = {"content_type": "audio_transcription", "text": "and this?"}
    image = {"content_type": "image_asset_pointer"}
    cited = 'In \ue200entity\ue202["city","Porto","x"]\ue201.\ue200cite\ue202turn0search0\ue201'
    return x.chatgpt_conversation(
        None,
        at,
        current,
        hidden=node("root", "user", "x", metadata={"is_visually_hidden_from_conversation": True}),
        system=node("hidden", "system", "be nice"),
        q=node("system", "user", "where?"),
        retried=node("q", "assistant", "In Faro.", at=at + 100),
        call=node("q", "assistant", "search(x)", at=at + 1, recipient="web"),
        result=node("call", "tool", "a page", at=at + 2),
        thought=node("result", "assistant", at=at + 3, kind="thoughts"),
        a=node("thought", "assistant", cited, at=at + 4),
        q2=node("a", "user", image, spoken, kind="multimodal_text"),
    )


def test_chatgpt_follows_the_open_branch_or_else_the_newest():
    found = read([branched("q2")], "console:main")["console:main"]
    assert [(e.kind, e.speaker, e.text, e.at - MARCH_2021) for e in found] == [
        (Kind.USER, "", "where?", 0),
        (Kind.ASSISTANT, "ChatGPT", "In Porto.", 4),
        (Kind.USER, "", "[image]\nand this?", 4),
    ]
    assert texts([branched(None)]) == texts(branched("retried")) == ["where?", "In Faro."]


def test_a_loop_of_parents_ends():
    looped = x.chatgpt_exchange("t", MARCH_2021, "q", "a")
    looped["mapping"]["root"]["parent"] = "a"
    assert texts([looped]) == ["q", "a"]


FIRST = x.chatgpt_exchange("First", MARCH_2021, "q1", "a1")
LATER = x.chatgpt_exchange("Later", MARCH_2021 + 2, "q2", "a2")
PORTAL = "User Online Activity/Conversations__a-chatgpt-000{}.zip"


@pytest.mark.parametrize(
    "files",
    [
        {
            "export/conversations-000.json": [],
            "export/conversations-001.json": [LATER],
            "export/conversations-002.json": [FIRST],
            "export/shared_conversations.json": [{"id": "x"}],
        },
        {"conversations.json": [LATER, FIRST], "uploads/result.json": {"mine": 1}},
        {
            PORTAL.format(1): x.zipped({"conversations.json": [LATER]}),
            PORTAL.format(2): x.zipped({"conversations.json": [FIRST]}),
            PORTAL.format(3): x.zipped({"photo.png": b""}),
            "User Online Activity/Files__a-files-0001.zip": b"not opened",
        },
        {"conversations.json": [LATER, FIRST, FIRST | {"title": "Branch of First"}]},
    ],
    ids=["shards", "an upload", "zips in a zip", "a branch in a new chat"],
)
def test_conversations_come_once_and_oldest_first_from_a_zip_or_its_folder(files, tmp_path):
    for parts in unpacked_and_not(files, tmp_path):
        assert texts(b"", parts=parts) == ["q1", "a1", "q2", "a2"]
        assert texts(b"", parts=parts, chats=["late"]) == ["q2", "a2"]


def test_a_conversation_without_times_does_not_stop_the_others():
    bare = x.chatgpt_conversation("t", None, "q", q=x.chatgpt_node("root", "user", "q"))
    found = read([bare | {"update_time": MARCH_2021}, bare], "console:main")["console:main"]
    assert [entry.at for entry in found] == [MARCH_2021, NOW]


def test_a_teams_export_is_not_poured_into_one_chat():
    team = [
        x.claude_conversation(name, x.claude_message(1, "human", name)) | {"account": {"uuid": who}}
        for name, who in (("Rota", "ann-1"), ("Salary", "bob-2"), ("Seeds", "ann-1"))
    ]
    with pytest.raises(BadFile, match=r"2 people.*bob-2 \(with 'Salary'\)"):
        texts(team)
    assert texts(team, chats=["ann-1"]) == ["Rota", "Seeds"]


def test_claude():
    blocks = [
        {"type": "thinking", "thinking": "hmm"},
        {"type": "text", "text": "Here."},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Rota", "content": "Mon"}},
        {"type": "tool_use", "name": "create_file", "input": {"path": "/o/a.md", "file_text": "A"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "OK"}]},
    ]
    paste = [{"file_name": "paste.txt", "extracted_content": "names"}]
    messages = [
        x.claude_message(1, "human", "rota?", attachments=paste, files=paste, content=[]),
        x.claude_message(2, "assistant", "Retried."),
        x.claude_message(3, "assistant", "hmm Here.", content=blocks),
    ]
    asked, answer = (
        "rota?\n[file: paste.txt]\nnames",
        "Here.\n[artifact: Rota]\nMon\n[file: a.md]\nA",
    )
    found = read([x.claude_conversation("a", *messages)], "console:main")["console:main"]
    assert [(e.kind, e.speaker, e.text, e.at - MARCH_2021) for e in found] == [
        (Kind.USER, "", asked, 60),
        (Kind.ASSISTANT, "Claude", "Retried.", 120),
        (Kind.ASSISTANT, "Claude", answer, 180),
    ]
    for message, parent in zip(messages, (x.ROOT, "m1", "m1"), strict=True):
        message["parent_message_uuid"] = parent
    tree = x.zipped({"conversations.json": [x.claude_conversation("a", *messages)]})
    assert texts(tree) == [asked, answer]


@pytest.mark.parametrize(
    "data",
    [
        *(saved(TALK).decode().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be")),
        saved(TALK).replace(b"\n", b"\r\n") + b"\r\n\r\n",
        saved(TALK, sort_keys=True, ensure_ascii=True, indent=None),
        gzip.compress(saved(TALK)),
        x.zipped({"ChatExport_2021-03-01/result.json": TALK, "__MACOSX/._result.json": b"\0"}),
    ],
)
def test_a_file_that_was_saved_again_reads_the_same(data):
    assert read(data) == read(TALK)


@given(st.lists(st.text('\\ud8"é🌱\ud83d\udc00\n'), max_size=5), st.integers(4, 40))
def test_chunks_may_end_anywhere_and_half_an_emoji_is_replaced(strings, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "CHUNK_BYTES", chunk)
        walk = stream.JsonStream(io.BytesIO(json.dumps(strings).encode()))
        assert [walk.value() for _ in walk.documents()] == [[*map(well_formed, strings)]]


LONG = saved(telegram_chat([telegram_message(n, f"<{n}>") for n in range(1, 1001)]))
LINE = LONG[: LONG.index(b"<900>")].count(b"\n") + 1
GOOD = x.chatgpt_exchange("t", MARCH_2021, "q", "a")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (LONG.replace(b'"<900>"', b"'<900>'"), f"^line {LINE}, message 900: not valid JSON"),
        (LONG.replace(b'"<900>"', b'"a",'), f"^line {LINE + 1}, message 900: not valid JSON"),
        (LONG[: LONG.index(b"<900>")], f"^line {LINE}, message 900: the file is cut short"),
        (LONG.replace(b"<900>", b"caf\xe9"), f"^line {LINE}: it is not UTF-8"),
        (LONG.replace(b'"<900>"', b"{}"), "^message 900: text"),
        (LONG.replace(b'"<900>"', b"[" * 999 + b"]" * 999), "^message 900: it is nested"),
        (LONG.replace(b'"<900>"', b'"", "id": 1'), "^message 900: .* 'id' twice"),
        (LONG.replace(b'"1614654000"', b'"soon"'), "^message 900: date_unixtime should be"),
        (gzip.compress(LONG)[:-30], "cut short or damaged"),
        (saved(x.telegram_account(TALK, telegram_chat([{}]))), "^chat 2, message 1: date is"),
        (saved([GOOD, {"title": "x"}]), "^conversation 2: mapping is missing"),
        (x.zipped({"conversations.json": [GOOD, 1]}), "^conversations.json: conversation 2: it"),
        (x.zipped({"conversations.json": [GOOD]})[:-9], "zip archive is cut short"),
        (x.zipped({"users.json": []}), "without conversations.json"),
        (x.zipped({"ChatExport/messages.html": b""}), "of web pages.* choose that format"),
        (b'<!DOCTYPE html>\n<html lang="en">', "a web page.* choose that format"),
        (x.zipped({"conversations-000.zip": b"PK"}), "^conversations-000.zip is cut short"),
        (x.zipped({"conversations-000.zip": x.zipped({"a.png": b""})}), "^it holds no chat"),
        (saved({"version": "1.0", "data_files": []}), "only links; download conversations-000"),
        (saved(x.discord_channel([])), "export of Discord without any message"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_place(data, cause):
    with pytest.raises(BadFile, match=cause):
        read(data, "console:main")


def test_one_value_may_not_fill_the_memory(monkeypatch):
    monkeypatch.setattr(stream, "MAX_VALUE_CHARS", 100_000)
    assert len(texts(LONG)) == 1000
    with pytest.raises(BadFile, match="message 900: it holds more than 100,000 characters"):
        read(LONG.replace(b"<900>", b"x" * 200_000))


def test_memory_does_not_grow_with_the_file():
    data = saved(telegram_chat([telegram_message(n, "word " * 1000) for n in range(2000)]))
    parts, steps = parts_of_file(io.BytesIO(data)), []
    with closing(Spool()) as spool:
        tracemalloc.start()
        read_history(parts, recognise(parts), Reading(spool), steps.append)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < len(data) / 5
    assert (steps, steps[-1]) == (sorted(steps), len(data))
