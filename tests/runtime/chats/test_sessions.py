"""Which idle chats stay in memory."""

import gc

from runtime.chats import sessions
from runtime.chats.session import Session

PHOTO = b"\xff\xd8\xff\xe0" + bytes(100_000)


def in_memory():
    return {found.id for found in gc.get_objects() if isinstance(found, Session) and found.loaded}


async def test_idle_chats_are_bounded_in_bytes_and_their_photos_come_back(world, monkeypatch):
    monkeypatch.setattr(sessions, "IDLE_BYTES", 3 * len(PHOTO))
    await world.start(channels={"telegram": {"allow_from": "*"}})
    gc.collect()
    others = in_memory()
    for user in 71, 72, 73, 74:
        await world.say("look", user=user, photo=PHOTO)
    await world.say("too large to keep", user=75, photo=PHOTO * 4)
    gc.collect()
    assert in_memory() - others == {"telegram:73", "telegram:74"}
    await world.say("and again", user=71)
    assert sum(message.images for message in world.last.messages) == 1
