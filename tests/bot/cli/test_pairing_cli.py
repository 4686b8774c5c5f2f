"""`longthread pairing`, as real processes."""

import json

from bot.texts import access
from tests.fakes.waiting import until
from tests.process import longthread
from tests.world import STRANGER

PERSON = f"telegram:{STRANGER}"


async def pairing(world, *arguments, **options):
    return await longthread("pairing", *arguments, "--config", world.config_file(**options))


async def knock(world, **who):
    await world.start()
    (refusal,) = await world.say("hello", user=STRANGER, **who)
    ((code,),) = world.rows("SELECT code FROM pairings")
    assert code in refusal
    return code


async def test_a_running_daemon_tells_the_approved_and_shuts_out_the_revoked_at_once(world):
    code = await knock(world)
    approved = await pairing(world, "approve", code.lower())
    assert approved.out == f"Approved {PERSON}, 'User{STRANGER}'. They have been told.\n"
    await until(lambda: access.WELCOME in world.telegram.texts(STRANGER))
    assert await world.say("hi", user=STRANGER) == ["re: hi"]
    (listed,) = json.loads((await pairing(world, "list", "--json")).out)
    assert (listed["person"], bool(listed["approved_at"])) == (PERSON, True)
    assert (await pairing(world, "approve", code)).code == 1
    assert (await pairing(world, "revoke", PERSON)).out == f"Revoked {PERSON}, 'User{STRANGER}'.\n"
    assert "re: again" not in await world.say("again", user=STRANGER)


async def test_without_a_daemon_they_are_told_at_its_next_start(world):
    code = await knock(world)
    await world.stop()
    approved = await pairing(world, "approve", code, admins=[])
    assert "when the daemon starts" in approved.out
    assert f"/claim {(world.data / 'claim.code').read_text()}" in approved.out
    await world.start()
    await until(lambda: access.WELCOME in world.telegram.texts(STRANGER))


async def test_a_name_cannot_steer_the_terminal_and_revoking_names_other_grants(world):
    code = await knock(world, name="Zoë\x1b[2J\u202e\nwaiting")
    _, row = (await pairing(world, "list")).out.splitlines()
    assert row.startswith(f"waiting  {code}  {PERSON}  ")
    assert row.endswith(r"'Zoë\x1b[2J\u202e waiting'")
    assert "still allows them" in (await pairing(world, "revoke", code, admins=[PERSON])).out


async def test_before_the_first_start_nothing_is_found_or_created(world):
    assert (await pairing(world, "list", "--json")).out == "[]\n"
    for command in ("approve", "revoke"):
        result = await pairing(world, command, "ABCDEF")
        assert (result.code, "`longthread pairing list`" in result.err) == (1, True)
    assert not world.data.exists()
