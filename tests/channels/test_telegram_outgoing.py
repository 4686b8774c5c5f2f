"""Styles, buttons, photos and previews."""

import struct

import pytest

from channels.base import Fetching, Piece, Previewing, SendLater, SendRefused, Span
from runtime.messages import Button, File
from tests.channels import telegram_harness as harness

tg, start, bot = harness.tg, harness.start, harness.bot
GROUP = -100123
TOPIC = f"telegram:{GROUP}:7"
BAD_LINK = Span("text_link", 0, 4, url="http://intranet/a")


@pytest.fixture
def unpaced(tg, start):
    tg.open_chat(GROUP, 7)
    return start(rate_limit=False).channel


def png(width, height):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


async def test_spans_and_buttons_go_out_in_one_call(tg, bot):
    spans = [Span("pre", 3, 1, language="c"), Span("text_link", 5, 1, url="https://a.example")]
    buttons = [Button("Yes", "/new"), Button("Too long", "/model " + "é" * 30)]
    await bot.send(text="😀 x y", spans=spans, buttons=buttons)
    assert tg.sent[0].entities == (
        {"type": "pre", "offset": 3, "length": 1, "language": "c"},
        {"type": "text_link", "offset": 5, "length": 1, "url": "https://a.example"},
    )
    assert (tg.sent[0].buttons, tg.calls) == ((("Yes", "/new"),), ["sendMessage"])


async def test_refused_styles_fall_back_on_plain_text_with_every_link(tg, bot):
    text = "here " + "word " * 817 + "end"
    spans = [BAD_LINK, Span("text_link", len(text) - 3, 3, url="https://b.example")]
    await bot.send(text=text, spans=spans, buttons=[Button("Yes", "/new")], silent=True)
    whole = text.replace("here", "here (http://intranet/a)") + " (https://b.example)"
    assert " ".join(tg.texts(1001)) == whole
    assert [(s.entities, len(s.buttons), s.silent) for s in tg.sent] == [
        ((), 0, True),
        ((), 1, True),
    ]


async def test_the_fallback_hides_no_other_failure(tg, bot):
    with pytest.raises(SendRefused, match="not found"):
        await bot.send("telegram:555", spans=[Span("bold", 0, 2)])
    tg.fail(500)
    with pytest.raises(SendLater):
        await bot.send(spans=[Span("bold", 0, 2)])
    assert tg.sent == []


@pytest.mark.parametrize(
    ("data", "photo"), [(png(800, 600), True), (png(9000, 10), False), (b"text", False)]
)
async def test_an_image_goes_as_a_photo_if_telegram_takes_it(tg, unpaced, data, photo):
    await unpaced.send_file(TOPIC, File("a.png", data), "chart", key="k")
    assert [(s.topic, s.text, s.file, s.photo) for s in tg.sent] == [
        (7, "chart", ("a.png", data), photo)
    ]


async def test_typing_reaches_a_topic(tg, unpaced):
    assert isinstance(unpaced, Previewing)
    assert isinstance(unpaced, Fetching)
    await unpaced.show_typing(TOPIC)
    await unpaced.show_typing("telegram:1001")
    assert tg.typing == [(GROUP, 7), (1001, None)]


async def test_a_private_preview_is_one_draft_that_leaves_nothing(tg, unpaced):
    handle = await unpaced.preview("telegram:1001", Piece("here", (BAD_LINK,)), "")
    await unpaced.preview("telegram:1001", Piece("here it is", (Span("bold", 0, 4),)), handle)
    await unpaced.withdraw("telegram:1001", handle)
    assert [(d.text, len(d.entities)) for d in tg.drafts] == [("here", 0), ("here it is", 1)]
    assert tg.drafts[0].id == tg.drafts[1].id
    assert set(tg.calls) == {"sendMessageDraft"}


async def test_a_group_preview_is_a_silent_message_that_a_later_run_can_remove(tg, unpaced, start):
    handle = await unpaced.preview(TOPIC, Piece("a"), "")
    for text in ("ab", "ab"):
        assert await unpaced.preview(TOPIC, Piece(text), handle) == handle
    assert [(s.topic, s.text, s.silent) for s in tg.visible(GROUP)] == [(7, "ab", True)]
    for _ in range(2):
        await start().channel.withdraw(TOPIC, handle)
    assert tg.visible(GROUP) == []
    with pytest.raises(SendRefused):
        await unpaced.preview(TOPIC, Piece("abc"), handle)


async def test_a_server_without_drafts_is_asked_for_one_once(tg, unpaced):
    tg.missing.add("sendMessageDraft")
    for _ in range(2):
        handle = await unpaced.preview("telegram:1001", Piece("a"), "")
    await unpaced.preview("telegram:1001", Piece("ab"), handle)
    assert tg.calls == ["sendMessageDraft", "sendMessage", "sendMessage", "editMessageText"]


async def test_a_refused_draft_becomes_a_message_that_time_only(tg, unpaced):
    tg.fail(400, on="draft")
    for text in ("a", "b"):
        await unpaced.preview("telegram:1001", Piece(text), "")
    assert (tg.texts(1001), [draft.text for draft in tg.drafts]) == (["a"], ["b"])


async def test_flood_control_on_a_preview_is_passed_on(tg, unpaced):
    handle = await unpaced.preview(TOPIC, Piece("a"), "")
    tg.fail(429, on="edit", retry_after=20)
    with pytest.raises(SendLater) as raised:
        await unpaced.preview(TOPIC, Piece("ab"), handle)
    assert raised.value.retry_after == 20


async def test_previews_leave_room_for_real_sends(tg, bot):
    await bot.channel.show_typing("telegram:1001")
    handles = [await bot.channel.preview("telegram:1001", Piece("a"), "") for _ in range(3)]
    for _ in range(9):
        await bot.channel.show_typing("telegram:1001")
    await bot.send()
    assert (handles[1:], len(tg.drafts), bot.clock.sleeps) == ([None, None], 1, [])
    assert 0 < len(tg.typing) < 9


async def test_a_handle_from_before_a_move_touches_no_message_of_the_supergroup(tg, unpaced):
    tg.open_chat(-5)
    handle = await unpaced.preview("telegram:-5", Piece("a"), "")
    tg.migrate(-5, GROUP)
    await unpaced.send("telegram:-5", "reply", silent=False, key="k")
    assert tg.sent[0].id == tg.sent[1].id
    for call in (
        lambda: unpaced.preview("telegram:-5", Piece("ab"), handle),
        lambda: unpaced.withdraw("telegram:-5", handle),
    ):
        with pytest.raises(SendRefused):
            await call()
    assert [sent.text for sent in tg.visible(GROUP)] == ["reply"]
