"""Files, forwards, edits and forum posts on their way in; previews on their way out."""

import asyncio
import math
from dataclasses import replace

import pytest

from channels.base import FetchFailed, Fetching, Piece, Previewing, SendLater, SendRefused, TooLarge
from runtime.messages import Media
from tests.channels.discord_harness import CHANNEL
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.proxy import PASSWORD, SCHEMES, FakeProxy
from tests.fakes.waiting import until

ME = FakeDiscord.mention
PHOTO = ("cat.png", b"a cat", "image/png")


@pytest.fixture(params=["live", "missed"])
async def hear(request, dc, start, clock):
    """Runs `talk(wait=)` while the bot is up, or while it is down, and returns what arrives."""

    async def hear(talk, count):
        bot = start()
        if request.param == "missed":
            async with (first := start()).running():
                await first.heard()
            await until(lambda: not dc.connected)
            clock.advance(600)
            await talk(wait=False)
        async with bot.running():
            if request.param == "live":
                await talk(wait=True)
            await until(lambda: len(bot.got) >= count)
            return await bot.heard()

    return hear


@pytest.fixture
async def bot(start):
    bot = start()
    async with bot.running():
        await until(lambda: bot.channel.problem is None)
        yield bot


@pytest.fixture
async def photo(dc, bot):
    await dc.say("", files=[PHOTO])
    return (await until(lambda: bot.got))[0].message.attachments[0]


async def test_what_comes_with_a_message(dc, hear):
    async def talk(wait):
        notes = ("n.txt", b"notes", "text/plain; charset=utf-8")
        await dc.say("look", files=[PHOTO, notes, ("d.svg", b"", "image/svg+xml")], wait=wait)
        await dc.say("", files=[("v.ogg", b"ogg", "audio/ogg")], voice=True, wait=wait)
        await dc.say("", files=[("m.mp4", b"", "video/mp4"), ("blob", b"?")], wait=wait)
        await dc.say("", sticker_items=[{"id": "1", "name": "wave", "format_type": 1}], wait=wait)
        await dc.say("nice <a:party:123>", wait=wait)

    got = await hear(talk, 5)
    assert [(i.message.text, i.attachment) for i in got] == [
        ("look", ""),
        ("", ""),
        ("", "video"),
        ("[sticker: wave]", ""),
        ("nice :party:", ""),
    ]
    assert [(a.kind, a.name, a.media_type, a.size) for i in got for a in i.message.attachments] == [
        (Media.PHOTO, "cat.png", "image/png", 5),
        (Media.FILE, "n.txt", "text/plain", 5),
        (Media.FILE, "d.svg", "image/svg+xml", 0),
        (Media.VOICE, "v.ogg", "audio/ogg", 3),
        (Media.FILE, "blob", "", 1),
    ]


async def test_a_forward_addresses_nobody_and_a_reply_to_it_carries_it(dc, hear):
    async def talk(wait):
        where = {"channel": dc.channel, "wait": wait}
        await dc.forward(f"{ME} /new <@2002>", files=[PHOTO], **where)
        await dc.say(f"{ME} true?", reply_to=dc.said, **where)
        await dc.forward("", **where)

    forward, reply, empty = await hear(talk, 3)
    assert forward.message.text == reply.message.quoted == "@Longthread /new @User2002"
    assert (forward.forwarded_from, forward.message.addressed) == ("someone", False)
    assert (reply.forwarded_from, reply.message.addressed) == ("", True)
    assert [a.name for a in reply.message.attachments] == ["cat.png"]
    assert reply.message.attachments == forward.message.attachments
    assert empty.attachment == "forwarded message"


async def test_a_forum_posts_title_opens_its_first_message_alone(dc, hear):
    async def talk(wait):
        post = await dc.post("Leaking tap", f"{ME} what now?", wait=wait)
        await dc.say("it drips", channel=post, wait=wait)

    first, second = await hear(talk, 2)
    assert (first.message.text, first.message.addressed) == ("Leaking tap\n\nwhat now?", True)
    assert (second.message.text, second.places[1:]) == ("it drips", (str(dc.forum), str(dc.guild)))


async def test_each_edit_has_its_own_key_and_a_pin_or_an_embed_is_none(dc, bot, clock, caplog):
    await dc.say("helo", channel=dc.channel, roles=[31])
    await dc.update(pinned=True)
    await dc.push("MESSAGE_UPDATE", {"id": str(dc.said), "embeds": []})
    clock.advance(20)
    await dc.edit(f"{ME} hello")
    await dc.edit("hello!")
    await dc.update(pinned=False)
    first, edit, again, unpinned = await bot.heard()
    assert (first.edited_after, edit.edited_after) == (None, pytest.approx(20, abs=0.01))
    assert (edit.message.text, edit.message.addressed, edit.roles) == ("hello", True, ("31",))
    assert len({i.message.key for i in (first, edit, again)}) == 3
    assert unpinned.message.key == again.message.key
    assert "skipped" not in caplog.text


async def test_pinning_what_was_edited_before_this_session_is_no_edit(dc, start, clock):
    await dc.say("old", channel=dc.channel, wait=False)
    await dc.edit("older")
    clock.advance(600)
    async with (bot := start()).running():
        await until(lambda: bot.channel.problem is None)
        await dc.update(pinned=True)
        assert await bot.heard() == []


async def test_an_edit_waits_behind_the_message_that_it_edits(dc, bot):
    dc.fail(503, math.inf, on="history")
    await dc.say("one", user=2009)
    await dc.edit("two")
    await dc.say("three", user=2009)
    await until(lambda: bot.channel.problem)
    dc.heal()
    await until(lambda: len(bot.got) == 3)
    assert bot.texts == ["one", "two", "three"]


async def test_a_download_carries_no_token_and_needs_no_gateway(dc, photo, start):
    channel = start().channel
    assert isinstance(channel, Fetching)
    assert (await channel.fetch(photo, 5), dc.refused) == (b"a cat", [])


async def test_the_limit_holds_whatever_size_was_claimed(dc, bot, photo):
    with pytest.raises(TooLarge):
        await bot.channel.fetch(photo, 4)
    assert dc.downloads == []
    with pytest.raises(TooLarge):
        await bot.channel.fetch(replace(photo, size=1), 4)


@pytest.mark.parametrize("how", ["say", "forward"])
async def test_an_expired_link_is_renewed(dc, bot, how):
    await getattr(dc, how)("", files=[("other", b"no"), PHOTO], channel=dc.channel)
    [incoming] = await bot.heard()
    dc.expire_links()
    assert await bot.channel.fetch(incoming.message.attachments[1], 5) == b"a cat"


async def test_a_file_that_is_gone_says_so(dc, bot, photo):
    dc.expire_links()
    await dc.update(attachments=[])
    with pytest.raises(FetchFailed, match="no longer has"):
        await bot.channel.fetch(photo, 5)
    dc.history.clear()
    with pytest.raises(FetchFailed, match="Unknown Message"):
        await bot.channel.fetch(photo, 5)


@pytest.mark.parametrize(("on", "fault"), [("cdn", 503), ("cdn", "drop"), ("login", 503)])
async def test_a_failed_download_names_no_link(dc, photo, start, on, fault):
    dc.fail(fault, math.inf, on=on)
    with pytest.raises(FetchFailed) as raised:
        await start().channel.fetch(photo, 5)
    assert "signature" not in str(raised.value)


async def test_a_preview_is_silent_is_replaced_and_goes_after_a_restart_too(dc, bot, start):
    assert isinstance(bot.channel, Previewing)
    await bot.channel.show_typing(CHANNEL)
    handle = await bot.channel.preview(CHANNEL, Piece("@everyone"), "")
    assert await bot.channel.preview(CHANNEL, Piece("@everyone, hi"), handle) == handle
    [shown] = dc.visible(dc.channel)
    assert (shown.text, shown.silent, dc.typing) == ("@everyone, hi", True, [dc.channel])
    assert not any(sent.may_ping for sent in dc.sent + dc.edits)
    for _ in range(2):
        await start().channel.withdraw(CHANNEL, handle)
    assert (dc.visible(dc.channel), await bot.heard()) == ([], [])
    with pytest.raises(SendRefused, match="Unknown Message"):
        await bot.channel.preview(CHANNEL, Piece("late"), handle)


async def test_a_preview_whose_answer_is_lost_is_not_left_behind(dc, bot):
    dc.fail("lost")
    await bot.channel.withdraw(CHANNEL, await bot.channel.preview(CHANNEL, Piece("so far"), ""))
    assert (len(dc.sent), dc.visible(dc.channel)) == (1, [])


async def test_previews_leave_room_for_real_sends(dc, start, clock):
    bot = start()
    for _ in range(9):
        await bot.channel.show_typing(CHANNEL)
    handles = [await bot.channel.preview(CHANNEL, Piece("so far"), "") for _ in range(5)]
    await bot.channel.withdraw(CHANNEL, handles[0])
    await bot.send(key="a")
    await bot.send(key="b")
    assert (handles.count(None), len(dc.typing), clock.sleeps) == (2, 3, [])


async def test_a_429_on_a_preview_is_not_slept_through_and_holds_up_no_send(dc, start):
    bot = start()
    dc.fail(429, retry_after=29)  # short enough for discord.py to sleep, holding the route's lock
    async with asyncio.timeout(20):
        with pytest.raises(SendLater) as raised:
            await bot.channel.preview(CHANNEL, Piece("so far"), "")
        await bot.send()
    assert (raised.value.retry_after, dc.texts(dc.channel)) == (29, ["hi"])


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_everything_goes_through_the_proxy(dc, start, scheme):
    async with FakeProxy(scheme) as proxy:
        bot = start(proxy=proxy.url)
        async with bot.running():
            await dc.say("", files=[PHOTO])
            [incoming] = await bot.heard()
            assert await bot.channel.fetch(incoming.message.attachments[0], 5) == b"a cat"
            await bot.channel.show_typing(CHANNEL)
            await bot.send()
        assert len(proxy.targets) == len(dc.peers) > 1


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_proxy_that_refuses_is_an_outage_and_is_not_gone_around(dc, start, caplog, scheme):
    async with FakeProxy(scheme) as proxy:
        bot = start(proxy=proxy.url.replace("bot:", "nobody:"))
        async with bot.running():
            await until(lambda: "the proxy failed" in bot.channel.problem)
        with pytest.raises(SendLater, match="the proxy failed"):
            await bot.send()
    assert not dc.peers
    assert PASSWORD not in caplog.text
