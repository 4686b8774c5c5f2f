"""Rich messages, which have blocks in place of a text."""

import random

import pytest

from channels.telegram.rich import rich_text
from runtime.messages import Media
from tests.channels import telegram_harness as harness

tg, start, bot = harness.tg, harness.start, harness.bot
GROUP = -100123
FILE = {"file_id": "f", "file_unique_id": "u"}
CLIP = FILE | {"width": 1, "height": 1, "duration": 1}


def node(kind, text=None, **fields):
    return {"type": kind} | ({} if text is None else {"text": text}) | fields


def par(*text):
    return node("paragraph", list(text))


def rich(*blocks):
    return {"rich_message": {"blocks": list(blocks)}}


def item(label, *blocks, **more):
    return {"label": label, "blocks": list(blocks)} | more


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (par("a ", node("bold", ["b ", node("italic", node("spoiler", "c"))]), "!"), "a b c!"),
        (par(node("url", "here", url="https://a.example")), "here (https://a.example)"),
        (par(node("url", "https://a.example", url="https://a.example")), "https://a.example"),
        (par(node("email_address", "me", email_address="a@b.example")), "me (a@b.example)"),
        (par(node("code", "{x}"), node("strikethrough", "no")), "`{x}`~~no~~"),
        (par("m", node("superscript", "2"), node("anchor", name="top")), "m^(2)"),
        (par(node("custom_emoji", custom_emoji_id="5", alternative_text="👍")), "👍"),
        (par(node("hashtag", "#tag", hashtag="tag")), "#tag"),
        (par(node("mathematical_expression", expression="x^2")), "$x^2$"),
        (node("mathematical_expression", expression="x^2"), "$$x^2$$"),
        (node("heading", "Plan", size=2), "## Plan"),
        (node("pre", "a\n  b", language="py"), "```py\na\n  b\n```"),
        (node("footer", "fin"), "fin"),
        (node("divider"), "---"),
        (node("anchor", name="top"), ""),
        (node("blockquote", blocks=[par("a"), par("b")], credit="Ada"), "> a\n>\n> b\n> Ada"),
        (node("pullquote", "a"), "> a"),
        (node("details", blocks=[par("body")], summary="More"), "More\nbody"),
        (
            node(
                "list",
                items=[
                    item("1.", par("a"), node("list", items=[item("•", par("b"))]), type="1"),
                    item("", par("c"), has_checkbox=True, is_checked=True),
                ],
            ),
            "1. a\n  \n  • b\n- [x] c",
        ),
        (
            node("table", caption="T", cells=[[{"text": "a"}, {"align": "left"}], [{"text": "b"}]]),
            "T\n| a |  |\n| b |",
        ),
        (
            node("map", location={"latitude": 1, "longitude": 2.5}, caption={"text": "Us"}),
            "[location: 1.00000, 2.50000]\nUs",
        ),
        (
            node(
                "collage", blocks=[node("video", video=CLIP)], caption={"text": "a", "credit": "b"}
            ),
            "a b",
        ),
        (node("new", cards=[{"card_id": "7", "front": "a", "back": [par("b")]}]), "a\nb"),
        (par("\ud83d", node("new", "a", colour="red"), node("newer", words="b")), "\ufffdab"),
    ],
)
def test_each_type_becomes_text(block, text):
    assert rich_text({"blocks": [block]}) == text


@pytest.mark.parametrize("seed", range(30))
def test_no_word_is_lost_or_moved_however_known_and_unknown_types_nest(seed):
    rng, words = random.Random(seed), []

    def inline(depth):
        if not depth or rng.random() < 0.3:
            words.append(f"w{len(words)}.")
            return words[-1]
        parts = [inline(depth - 1) for _ in range(rng.randint(1, 2))]
        return node(rng.choice(["bold", "code", "url", "marked", "new"]), parts)

    def block(depth):
        def blocks():
            return [block(depth - 1) for _ in range(rng.randint(1, 2))]

        makers = [
            lambda: node(rng.choice(["paragraph", "heading", "pre", "new"]), inline(2)),
            lambda: node("table", cells=[[{"text": inline(1)}, {"text": inline(1)}]]),
            lambda: node("list", items=[item("-", *blocks())]),
            lambda: node("details", summary=inline(1), blocks=blocks()),
            lambda: node(rng.choice(["blockquote", "new"]), blocks=blocks(), credit=inline(1)),
            lambda: node("new", pages=[{"body": blocks()}]),
        ]
        return rng.choice(makers if depth else makers[:2])()

    text = rich_text({"blocks": [block(3), block(3)]})
    places = [text.index(word) for word in words]
    assert places == sorted(places)


async def test_one_is_read_also_when_it_is_replied_to_edited_or_forwarded(tg, bot):
    tg.say(None, **rich(par("one"), par("two")))
    tg.edit(None, **rich(par("three")))
    tg.say("why?", reply_to=tg.said[0])
    tg.say(None, forward_from="Ada", **rich(par("four")))
    first, edit, reply, forward = await bot.heard()
    assert (first.message.text, first.attachment) == ("one\n\ntwo", "")
    assert (edit.message.text, edit.edited_after) == ("three", 5)
    assert reply.message.quoted == "one\n\ntwo"
    assert (forward.message.text, forward.forwarded_from) == ("four", "Ada")


async def test_a_mention_or_a_command_in_one_calls_the_bot(tg, bot):
    for block in (
        par(node("mention", tg.mention, username=tg.username), " hi"),
        par(node("text_mention", "Bot", user=tg.me), ", hi"),
        par(node("bot_command", f"/status{tg.mention}", bot_command="status")),
        par(node("code", tg.mention), f" {tg.mention}2"),
    ):
        tg.say(None, chat=GROUP, **rich(block))
    got = [(i.message.text, i.message.addressed) for i in await bot.heard()]
    assert got[:3] == [("hi", True), ("hi", True), ("/status", True)]
    assert not got[3][1]


async def test_its_files_are_attachments_and_a_broken_one_costs_no_words(tg, bot):
    photo = node("photo", photo=[FILE | {"width": 9, "height": 9}], caption={"text": "cat"})
    voice = node("voice_note", voice_note=FILE | {"duration": 1})
    blocks = node("slideshow", blocks=[photo, node("video", video=CLIP)]), voice
    tg.say(None, **rich(*blocks, node("audio", audio={"odd": 1})))
    [got] = await bot.heard()
    assert [file.kind for file in got.message.attachments] == [Media.PHOTO, Media.VOICE]
    assert (got.message.text, got.attachment) == ("cat", "video")
