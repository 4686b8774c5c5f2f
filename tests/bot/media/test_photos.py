"""Photos are kept in the workspace."""

import re

import pytest

from bot.texts import media as texts
from tests.bot.media.test_media import file, images, on_discord, saved
from tests.fakes.model import Answer
from tests.fakes.samples import picture
from tests.fakes.waiting import until
from tests.world import calling, everything, said

RECEIPT = picture("JPEG")


@pytest.mark.parametrize("platform", ["telegram", "discord"])
async def test_a_receipt_is_found_looked_at_and_sent_again_after_a_summary(world, platform):
    service = getattr(world, platform)

    async def say(text, photo=None):
        if platform == "telegram":
            return await world.say(text, **{"photo": photo} if photo else {})
        before = len(service.sent)
        await service.say(text, files=[("image.jpg", photo, "image/jpeg")] if photo else [])
        await until(lambda: service.sent[before:])
        await world.daemon.settled()
        return [sent.text for sent in service.sent[before:]]

    await world.start(platforms=[platform])
    await say("the plumber's receipt", RECEIPT)
    for n in range(8):
        await say(f"turn {n}")
    await say("/compact")
    await world.restart()
    await say("hello")
    assert "saved as" not in everything(world.last) and images(world) == []
    world.model.respond = calling(("search_history", {"query": "receipt"}))
    await say("find it")
    where = {"path": re.search(r"attachments/photo-\S+\.jpg", world.last.messages[-1].text)[0]}
    world.model.respond = lambda _: "ok" if images(world) else Answer(calls=[("read_file", where)])
    assert await say("what was the total?") == ["ok"]
    assert images(world) == [("jpeg", RECEIPT)]
    world.model.respond = calling(("send_file", where))
    await say("send it again")
    assert [sent.file[1] for sent in service.sent if sent.file] == [RECEIPT]


async def test_each_photo_of_an_album_is_kept_once_and_named_in_order(world):
    album = [picture("JPEG", (8, 8 + n)) for n in range(3)]
    await world.start(platforms=["discord"], profile={"max_context_tokens": 6000})
    await on_discord(world, "trip", *(("image.jpg", data, "image/jpeg") for data in album))
    names = re.findall(r"saved as attachments/(\S+)\]", said(world.last))
    assert [saved(world)[name] for name in names] == album and len(images(world)) == 2


async def test_the_original_is_kept_once_under_its_real_format(world):
    await world.start()
    await world.say(None, **file("scan.dat", bitmap := picture("BMP")))
    for _ in range(2):
        await world.say(None, photo=RECEIPT)
        world.clock.advance(90_000)
    assert saved(world)["scan.dat.bmp"] == bitmap and len(saved(world)) == 2


async def test_photos_leave_room_for_other_files_and_are_still_seen(world):
    world.put_file("old", "x" * 850_000)
    await world.start(tools={"workspace_quota_mb": 1})
    told, _ = await world.say(None, photo=RECEIPT)
    assert told == texts.photo_unsaved(full=True) and images(world) == [("jpeg", RECEIPT)]
    await world.say(None, **file("a.txt", b"text"))
    assert list(saved(world)) == ["a.txt"]
