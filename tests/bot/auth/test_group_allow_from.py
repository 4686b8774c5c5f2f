"""`group_allow_from`: people who may talk in direct chats, or in some groups, alone."""

import pytest

from bot.config.load import settings_from
from bot.config.reload import reloaded
from tests.world import GROUP, MEMBER, STRANGER


def limited(groups):
    return {"channels": {"telegram": {"group_allow_from": groups}}}


@pytest.mark.parametrize(
    ("groups", "answered"),
    [
        ({}, []),
        ({str(GROUP): [STRANGER], "*": [MEMBER]}, [(MEMBER, -7), (STRANGER, GROUP)]),
    ],
)
async def test_the_nearest_entry_admits_in_a_group(world, groups, answered):
    await world.start(**limited(groups))
    got = []
    for user in (MEMBER, STRANGER):
        for chat in (user, GROUP, -7):
            replies = await world.say(f"{world.telegram.mention} hi", user=user, chat=chat)
            got += [(user, chat) for reply in replies if reply.startswith("re:")]
    assert got == [(MEMBER, MEMBER), *answered]


async def test_a_jobs_maker_is_judged_by_the_groups_list(world):
    await world.start(**limited({str(GROUP): [STRANGER]}))
    people = world.daemon.app.people
    callers = [
        people.caller(f"telegram:{GROUP}", f"telegram:{n}", True) for n in (STRANGER, MEMBER)
    ]
    assert [await people.still_allowed(caller) for caller in callers] == [True, False]


def test_a_reload_takes_the_new_lists(world):
    running, read = (settings_from(world.config(**limited({"*": ids}))) for ids in ([1], [2]))
    settings, waiting = reloaded(running, read)
    assert (settings.channels.telegram.group_allow_from, waiting) == ({"*": {"2"}}, [])
