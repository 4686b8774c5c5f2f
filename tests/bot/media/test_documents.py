"""Office files and scans, from a chat through the real daemon to the model."""

import re

from bot.texts import media as texts
from tests.bot.media.test_media import file, images, saved
from tests.fakes import samples
from tests.world import calling, said


def next_call(world):
    path, offset = re.search(
        r"call read_file on (\S+) with offset=(\d+)", said(world.last)
    ).groups()
    return calling(("read_file", {"path": path, "offset": int(offset)}))


async def test_a_long_lease_is_quoted_and_the_model_is_told_how_to_read_on(world):
    lease = samples.docx(*(f"Clause {n} of the lease." for n in range(1500)))
    await world.start()
    await world.say("what does tea cost?", **file("Lease", lease, "text/plain"))
    assert "> Clause 0 " in said(world.last) and "Green tea" not in said(world.last)
    assert saved(world)["Lease"] == lease
    world.model.respond = next_call(world)
    await world.say("read on")
    rest = world.last.messages[-1].text
    assert "Clause 0 " not in rest and "| Green tea | 2 | 4.50 |" in rest


async def test_a_scan_goes_to_the_model_as_images_up_to_the_limit(any_world):
    world = any_world
    await world.start()
    told, _ = await world.say(None, **file("a.pdf", samples.scanned_pdf(*range(10, 130, 10))))
    assert told == texts.scans_left_out("the file “a.pdf”", 10, 12)
    assert world.last.messages[-1].images == 10
    world.model.respond = next_call(world)
    await world.say("and the rest?")
    assert any("these pages: 11, 12." in message.text for message in world.last.messages)
    assert world.model.refused == []


async def test_a_mixed_pdf_gives_its_text_and_its_scans(world):
    await world.start()
    [_] = await world.say(None, **file("a.pdf", samples.scanned_pdf("Cover letter", 100)))
    assert "> Cover letter" in said(world.last) and "its pages: 2." in said(world.last)
    assert [samples.shade(data) for _, data in images(world)] == [100]


async def test_without_vision_the_sender_is_told_of_scanned_pages(world):
    await world.start(provider={"vision": False})
    told = await world.say(None, **file("a.pdf", samples.scanned_pdf(100)))
    assert told == [texts.unopened("the file “a.pdf”", texts.REFUSALS["scanned"])]
    told, _ = await world.say(None, **file("a.pdf", samples.scanned_pdf("Cover letter", 100)))
    assert told == texts.scans_unseen("the file “a.pdf”", 1)
    assert "> Cover letter" in said(world.last) and images(world) == []
