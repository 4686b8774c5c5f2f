"""Photos and documents, from a platform through the real daemon to the model."""

import asyncio
import base64
import io
import json
import math
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from bot.media.budget import excerpt
from bot.media.saving import safe_name
from bot.texts import media as texts
from runtime.context.view import quote
from runtime.media.formats import as_text, sniff
from tests.fakes.samples import locked_docx, pdf, picture, zip_bomb
from tests.fakes.waiting import until
from tests.world import calling, said

ZIP = b"PK\x03\x04" + bytes(range(256))
ENDLESS = b"BT /F 12 Tf " + b"(a) Tj " * 5_000_000 + b"ET"  # 50 kB in a PDF


def file(name, data, declared="application/octet-stream"):
    return {"document": (name, data, declared)}


def saved(world):
    return {path.name: path.read_bytes() for path in world.data.glob("workspaces/*/attachments/*")}


def images(world):
    """Those of the newest Chat Completions request, as their type and bytes."""
    found = re.findall(r'"data:image/(\w+);base64,([^"]+)"', json.dumps(world.last.body))
    return [(kind, base64.b64decode(data)) for kind, data in found]


async def on_discord(world, text, *files):
    chat = await world.discord.say(text, files=files)
    await until(lambda: world.discord.texts(chat))
    await world.daemon.settled()
    return world.discord.texts(chat)


async def test_a_photo_reaches_the_model_by_its_real_type(any_world):
    await any_world.start()
    [answer] = await any_world.say("what is it?", photo=picture("PNG"))
    assert answer.startswith("re: what is it?")
    await any_world.say(None, **file("x.txt", picture("WEBP"), "text/plain"))
    assert [m.images for m in any_world.last.messages if m.role == "user"] == [1, 1]
    assert any_world.model.refused == []


@pytest.mark.parametrize(
    ("kind", "size"), [("PNG", (1400, 1000)), ("PNG", (10, 9000)), ("BMP", (8, 8))]
)
async def test_an_image_that_providers_refuse_is_converted(world, kind, size):
    await world.start()
    await world.say(None, **file("big", picture(kind, size)))
    [(sent_as, data)] = images(world)
    image = Image.open(io.BytesIO(data))
    assert (sent_as, image.format) == ("jpeg", "JPEG")
    assert len(data) <= 1_000_000 and max(image.size) <= 2000


async def test_a_gif_goes_as_a_jpeg_of_its_first_frame(world):
    red, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    red.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=[blue])
    await world.start()
    await world.say(None, **file("moving.gif", gif.getvalue()))
    [(sent_as, data)] = images(world)
    image = Image.open(io.BytesIO(data))
    assert (sent_as, image.format) == ("jpeg", "JPEG")
    assert image.getpixel((8, 8)) == pytest.approx((255, 0, 0), abs=5)


async def test_without_the_extra_a_gif_goes_as_it_is(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    await world.start()
    await world.say(None, **file("still.gif", gif := b"GIF89a" + bytes(20)))
    assert images(world) == [("gif", gif)]


async def test_a_shrunk_photo_stands_as_the_camera_meant(world):
    (exif := Image.Exif())[0x0112] = 6  # turned by a quarter
    await world.start()
    await world.say(None, photo=picture("JPEG", (1600, 800), quality=100, exif=exif))
    width, height = Image.open(io.BytesIO(images(world)[0][1])).size
    assert height == 2 * width


async def test_a_model_that_cannot_see_says_so(world):
    await world.start(provider={"vision": False})
    told = texts.unopened("the photo", texts.BLIND)
    assert await world.say(None, photo=picture()) == [told]
    assert (world.model.requests, world.telegram.downloads) == ([], [])
    first, answer = await world.say("and this?", photo=picture())
    assert first == told and answer.startswith("re: and this?")
    assert [m.images for m in world.last.messages] == [0]
    assert said(world.last).startswith(f"and this?\n\n{texts.sender_was_told(told)}")
    assert list(saved(world).values()) == [picture()]


async def test_images_beyond_the_budget_are_named(world):
    await world.start(platforms=["discord"], profile={"max_context_tokens": 6000})
    photos = [(f"{n}.png", picture(size=(8, 8 + n)), "image/png") for n in range(3)]
    told, _ = await on_discord(world, "look", *photos)
    assert [data for _, data in images(world)] == [data for _, data, _ in photos[:2]]
    assert "2.png" in told and texts.too_many_images(2) in told


async def test_a_real_pdf_is_read_and_can_be_reopened_after_a_new_start(world):
    document = pdf("The rent is 950 euros.", b"0 0 9 9 re f", "Notice takes three months.")
    await world.start()
    await world.say("what is the rent?", **file("My lease.pdf", document))
    assert "saved as attachments/My_lease.pdf, with its text in" in said(world.last)
    assert "> [Page 1]\n> The rent is 950 euros." in said(world.last)
    assert "> [Page 2]\n> [No text" in said(world.last)
    assert saved(world)["My_lease.pdf"] == document
    await world.say("/new")
    await world.restart()
    world.model.respond = calling(("read_file", {"path": "attachments/My_lease.pdf.txt"}))
    await world.say("and the notice?")
    assert "[Page 3]\nNotice takes three months." in world.last.messages[-1].text


async def test_a_pdf_that_only_forbids_copying_is_read(world):
    await world.start()
    await world.say(None, **file("a.pdf", pdf("Open to all.", password="")))
    assert "> Open to all." in said(world.last)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf("Private.", password="pw"), texts.REFUSALS["encrypted"]),
        (locked_docx, texts.REFUSALS["encrypted"]),
        (zip_bomb, texts.REFUSALS["oversized"]),
        (lambda: pdf(b""), texts.REFUSALS["textless"]),
        (lambda: pdf("Cut off.")[:150], texts.DAMAGED),
        (lambda: b"BM\1\1\1\1\0\0\0\0 no picture", texts.DAMAGED),
        (lambda: ZIP, texts.unsupported("")),
        (lambda: b"\0\0\0\x18ftypisom", texts.unsupported("mp4")),
        (lambda: b"\0\0\0\x18ftypheic", texts.unsupported("heic")),
        (lambda: b"a" * 1_000_001, texts.too_large(1_000_000)),
        (lambda: b"", texts.EMPTY),
    ],
)
async def test_what_cannot_be_opened_gets_its_cause_and_costs_no_call(world, make, cause):
    await world.start(media={"max_file_mb": 1})
    assert await world.say(None, **file("f", make())) == [texts.unopened("the file “f”", cause)]
    assert await world.say("hello") == ["re: hello"]
    assert [len(seen.messages) for seen in world.model.requests] == [1]


async def test_a_pdf_that_takes_for_ever_is_given_up(world):
    await world.start(media={"timeout": "0.5s"})
    [reply] = await world.say(None, **file("f", pdf(ENDLESS)))
    assert texts.TOO_SLOW in reply


def parsers():
    """The daemon's child processes that are opening a file."""
    ids = [n for f in Path("/proc/self/task").glob("*/children") for n in f.read_text().split()]
    return [n for n in ids if b"media/child.py" in Path(f"/proc/{n}/cmdline").read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
async def test_a_slow_pdf_holds_up_no_other_chat_and_stop_ends_its_process(world, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "not for a parser")
    await world.start()
    await world.post(None, **file("f", pdf(ENDLESS)))
    [process] = await until(parsers)
    assert b"SOME_API_KEY" not in Path(f"/proc/{process}/environ").read_bytes()
    assert await world.ask("hello", user=1002) == "re: hello"
    await world.say("/stop")
    assert (parsers(), len(world.model.requests)) == ([], 1)


async def test_a_long_file_is_quoted_within_the_budget_and_saved_whole(world):
    text = "".join(f"Zeile {n}: grüße\n" for n in range(20_000))
    await world.start(profile={"max_context_tokens": 4000})
    await world.say("sum it up", **file("log.txt", text.encode("utf-16")))
    head, *quoted = said(world.last).split("\n")[2:]
    shown = int(re.search(rf"Characters 0-(\d+) of {len(text)}", head)[1])
    assert "\n".join(quoted) == quote(text[:shown]) and shown > 1000
    assert world.last.tokens < 3000
    assert saved(world) == {"log.txt": text.encode("utf-16"), "log.txt.txt": text.encode()}


async def test_the_excerpt_can_be_turned_off(world):
    await world.start(media={"excerpt_tokens": 0})
    await world.say(None, **file("a.md", b"words"))
    assert said(world.last).endswith("saved as attachments/a.md. It has 5 characters.]")


async def test_names_are_made_safe_and_nothing_is_overwritten_or_stored_twice(world):
    await world.start()
    for data in (b"one", b"two", b"one", b"two"):
        await world.say(None, **file("../../.a\n]b.md", data))
    assert saved(world) == {"a_b.md": b"one", "a_b-2.md": b"two"}
    assert said(world.last).split("\n")[1:] == ["> two"]


async def test_a_file_that_the_workspace_has_no_room_for_is_still_shown(world):
    await world.start(tools={"workspace_quota_mb": 1})
    told, _ = await world.say(None, **file("big.txt", b"word " * 300_000))
    assert told == texts.unsaved("the file “big.txt”", full=True)
    assert "> word word" in said(world.last) and "saved as" not in said(world.last)
    assert saved(world) == {}


async def test_a_link_in_the_workspace_is_not_followed(world, tmp_path):
    await world.start()
    world.put_file("x", "")
    (outside := tmp_path / "outside").mkdir()
    (next(world.data.glob("workspaces/*")) / "attachments").symlink_to(outside)
    told, _ = await world.say(None, **file("a.txt", b"text"))
    assert (told, list(outside.iterdir())) == (texts.unsaved("the file “a.txt”", full=False), [])


async def test_the_usable_files_of_a_message_go_on_and_both_sides_hear_of_the_rest(world):
    await world.start(platforms=["discord"])
    files = ("a.zip", ZIP, "application/zip"), ("b.csv", b"x,y", "text/csv")
    told, _ = await on_discord(world, "", *files, ("c.png", picture("PNG"), "image/png"))
    assert told == texts.unopened("the file “a.zip”", texts.unsupported(""))
    assert told in said(world.last) and "> x,y" in said(world.last)
    assert images(world) == [("png", picture("PNG"))]


async def test_a_download_is_tried_again_but_not_for_ever(world):
    await world.start()
    world.telegram.fail(502, 3, on="download")
    await world.say("see", photo=picture())
    assert images(world) == [("png", picture())]
    world.telegram.fail(502, math.inf, on="download")
    [reply] = await world.say(None, photo=picture())
    assert reply == texts.unopened("the photo", texts.NOT_DOWNLOADED)


async def test_a_file_whose_download_a_restart_cut_off_is_fetched_again(world):
    await world.start()
    world.telegram.before_download = lambda _: asyncio.Event().wait()
    await world.post("read", **file("a.txt", b"kept"))
    await until(lambda: world.telegram.downloads)
    world.telegram.before_download = None
    await world.restart()
    await world.daemon.settled()
    assert said(world.last).endswith("> kept") and len(world.telegram.sent) == 1


WESTERN = "Grüße aus Köln: das Café öffnet um zehn, und der Kuchen kostet 3 €.\n"
RUSSIAN = "Привет! Встреча перенесена на пятницу, потому что зал будет занят весь день.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, e) for e in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        ("name;city\nJosé;São Paulo\nFrançois;Besançon\n", "latin-1"),
        ("café", "latin-1"),
        *((RUSSIAN, encoding) for encoding in ("cp1251", "koi8-r")),
        ("Spotkanie przełożono na piątek, ponieważ sala będzie zajęta cały dzień.\n", "cp1250"),
        ("会議は金曜日に変更になりました。部屋が一日中使えないためです。\n", "shift_jis"),
        ("会议改到星期五了，因为那个房间整天都有人在用。请大家准时参加。\n", "gbk"),
        ("BMW, ID3, GIF8 and \x1b[1mbold\x1b[0m", "ascii"),
    ],
)
def test_common_encodings_are_read(text, encoding):
    data = text.encode(encoding)
    assert (sniff(data), as_text(data)) == ("", text)


@given(st.text())
def test_any_name_becomes_one_plain_file_name(name):
    safe = safe_name(name, "text.txt")
    assert safe[0] not in ".-" and len(safe.encode()) < 200
    assert not re.search(r"""[/\\\s\0'"$`;*\u202e]""", safe)


@given(st.text("aé漢\n\r\u2028"), st.integers(0, 20))
def test_an_excerpt_is_a_start_that_fits(text, tokens):
    start = excerpt(text, tokens)
    assert text.startswith(start) and len(quote(start).encode()) <= tokens * 4
    assert start == text or len(quote(text).encode()) > tokens * 4 or len(text) > tokens * 4
