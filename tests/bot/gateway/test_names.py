"""Sessions and people are known by name, for as long as their words are kept."""

import pytest

from tests.fakes.waiting import until
from tests.process import longthread
from tests.runtime.store.test_versions import restore
from tests.world import ADMIN, GROUP, MEMBER

DIRECT, SHARED = f"telegram:{ADMIN}", f"telegram:{GROUP}"


async def found(world, text=""):
    listed, total = await world.daemon.app.store.archive.browse(text, 0, 50)
    assert total == len(listed)
    return {one.session_id: one.name for one in listed}


async def people(world):
    return await world.daemon.app.store.archive.names_of_people([DIRECT, f"telegram:{MEMBER}"])


async def test_a_chat_is_found_by_any_part_of_a_name_in_any_case_or_script(world):
    await world.start()
    for name, searches in (
        ("Zoë Straße", ["ZOE", "strasse zoë"]),
        ("Ирина Ёлкина", ["ирина", "ЕЛКИНА"]),
        ("Οδυσσέας", ["ΟΔΥΣΣΕΑΣ"]),
        ("山田太郎", ["太郎"]),
        ("İrmak 🌊", ["irmak", "🌊"]),
    ):
        await world.say("hello", name=name)
        for text in searches:
            assert await found(world, text) == {DIRECT: name}
    assert await found(world, "zoe") == await found(world, "%") == {}


async def test_a_group_has_its_title_through_new_and_is_found_by_a_member_too(world):
    await world.start(platforms=["telegram", "discord"])
    await world.say("hello all", user=MEMBER, chat=GROUP, name="Grace")
    await world.say("/new", chat=GROUP, name="Ada")
    title = "Book Club"
    assert await found(world, title.upper()) == {SHARED: title}
    (listed,), _ = await world.daemon.app.store.archive.browse("grace", 0, 50)
    assert (listed.name, listed.member) == (title, "Grace")
    await world.discord.say("hello", channel=world.discord.channel)
    await until(lambda: world.rows("SELECT 1 FROM speakers WHERE session_id LIKE 'discord:%'"))
    assert len(await found(world, "#")) == 1


async def test_names_go_with_forget_me_and_with_forget(world):
    await world.start()
    await world.say("hello all", user=MEMBER, chat=GROUP, name="Grace")
    await world.say("hello all", chat=GROUP, name="Ada")
    assert await people(world) == {DIRECT: "Ada", f"telegram:{MEMBER}": "Grace"}
    await world.say("/forget me confirm", user=MEMBER, chat=GROUP, name="Grace")
    assert await people(world) == {DIRECT: "Ada"}
    await world.say("/forget confirm", chat=GROUP, name="Ada")
    assert await people(world) == await found(world) == {}


async def test_a_name_goes_with_its_last_entry_under_retention(world):
    await world.start(limits={"retention_days": 1})
    await world.say("hello", name="Ada")
    await until(lambda: world.clock.advance(3600) or world.events("history_expired"))
    assert await people(world) == {}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.sqlite_only
async def test_a_releases_chats_have_their_names_before_anyone_writes(world, version):
    restore(world, version)
    await world.start()
    await until(lambda: not world.rows("SELECT 1 FROM chores"))
    assert (await found(world, f"USER{ADMIN}"))[DIRECT] == f"User{ADMIN}"


async def test_names_survive_export_and_import(world):
    await world.start()
    await world.say("hello all", chat=GROUP, name="Ada")
    config = "--config", world.config_file()
    export = await longthread("sessions", "export", SHARED, *config)
    await longthread("sessions", "import", "-", "--session", "api:copy", *config, stdin=export.out)
    assert await found(world, "ada") == {SHARED: "Book Club", "api:copy": "Book Club"}
