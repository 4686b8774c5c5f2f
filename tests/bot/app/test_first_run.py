"""A new admin's way, with real processes and only the commands that `init` prints."""

import re
import shlex

from bot.texts import access, bans
from tests.bot.cli.test_init import answers
from tests.fakes.waiting import until
from tests.process import ended, longthread, spawned

NEWCOMER = 4242


async def test_from_init_to_a_first_reply_and_to_being_an_admin(world):
    path, telegram = world.folder / "my bot" / "config.toml", world.telegram
    init = await longthread("init", "--config", path, *answers(world))
    assert (init.code, init.err) == (0, "")
    doctor, run, approve = map(shlex.split, re.findall(r": longthread (.*)", init.out))

    telegram.say("Anyone there?", user=NEWCOMER)  # the doctor's poll must not swallow it
    checked = await longthread(*doctor)
    assert checked.code == 0, checked.out
    assert "There is no admin" in checked.out

    async with spawned(*run) as daemon:
        (refusal,) = await until(lambda: telegram.texts(NEWCOMER))
        code = re.search(r"/approve (\w+)", refusal)[1]
        approved = await longthread(*(code if word == "CODE" else word for word in approve))
        assert approved.code == 0, approved.err
        await until(lambda: access.WELCOME in telegram.texts(NEWCOMER))
        assert await world.ask("hi", user=NEWCOMER) == "re: hi"

        claim = re.search(r"/claim \w+", init.out)[0]
        assert await world.ask(claim, user=NEWCOMER) == bans.CLAIMED
        chat = await world.discord.say("Me too?")
        (refusal,) = await until(lambda: world.discord.texts(chat))
        await world.ask(re.search(r"/approve \w+", refusal)[0], user=NEWCOMER)
        await world.discord.say("olá")
        await until(lambda: "re: olá" in world.discord.texts(chat))

        checked = await longthread(*doctor)
        assert (checked.code, "The daemon is running" in checked.out) == (0, True), checked.out
        daemon.terminate()
        assert (await ended(daemon)).code == 0
