"""Buttons and slash commands."""

import asyncio
import math

import pytest

from channels.base import MenuItem
from runtime.messages import Button
from tests.fakes.waiting import until

MENU = [MenuItem("status", "how it goes", False), MenuItem("pin", "keep this " * 20, True)]
BUTTONS = [Button("Yes", "/forget yes"), Button("No", "/status")]


@pytest.fixture
async def bot(start):
    bot = start(menu=MENU)
    async with bot.running():
        await until(lambda: bot.channel.problem is None)
        yield bot


async def test_a_button_outlives_a_restart_and_goes_from_a_direct_chat(dc, start):
    chat = dc.dm(2001)
    await start().send(f"discord:{chat}", "Sure, @everyone?", buttons=BUTTONS)
    async with (bot := start()).running():
        press = await dc.press("Yes")
        await until(lambda: press.answer)
        [incoming] = await bot.heard()
    message = incoming.message
    assert (message.text, message.addressed, message.in_group) == ("/forget yes", True, False)
    assert (message.session_id, message.sender) == (f"discord:{chat}", "discord:2001")
    [left] = dc.visible(chat)
    assert (left.text, left.buttons, left.may_ping) == ("Sure, @everyone?", (), False)


@pytest.mark.parametrize("archived", [False, True])
async def test_a_press_in_a_server_is_the_pressers_and_leaves_the_buttons(dc, bot, archived):
    thread = 77 if archived else dc.thread
    dc.threads[thread] = dc.channel
    await bot.send(f"discord:{thread}", buttons=BUTTONS)
    presses = [await dc.press("Yes", user=7), await dc.press("Yes", user=8, roles=[31])]
    await until(lambda: len(bot.got) == 2 and all(press.answer for press in presses))
    assert [(i.message.sender, i.roles) for i in bot.got] == [
        ("discord:7", ()),
        ("discord:8", ("31",)),
    ]
    assert {i.places for i in bot.got} == {(str(thread), str(dc.channel), str(dc.guild))}
    assert all(i.message.addressed and i.message.in_group for i in bot.got)
    assert bot.got[0].message.key != bot.got[1].message.key
    assert len(dc.visible(thread)[0].buttons) == 2


async def test_any_buttons_are_cut_to_what_discord_takes(dc, start):
    await start().send(buttons=[Button(" ", "/new"), *[Button("😀" * 90, "/same")] * 30])
    assert (len(dc.sent[0].buttons), dc.sent[0].buttons[0][0]) == (25, "/new")


async def test_a_slash_command_is_a_message_with_a_private_final_receipt(dc, bot):
    used = await dc.slash("pin", "ask <@2002> @everyone " + "x" * 3000, channel=dc.channel)
    await dc.slash("status", channel=dc.channel)
    await until(lambda: used.answer)
    pin, status = await bot.heard()
    assert pin.message.text == "/pin ask @User2002 @everyone " + "x" * 3000
    assert (status.message.text, status.message.addressed) == ("/status", True)
    receipt = used.answer["data"]
    assert (used.answer["type"], receipt["flags"] & 64) == (4, 64)
    assert (receipt["allowed_mentions"], dc.sent, dc.refused) == ({"parse": []}, [], [])


@pytest.mark.parametrize("what", ["slash", "press"])
async def test_the_receipt_follows_the_commit(dc, start, what):
    commit = asyncio.Event()

    async def slow(batch):
        await bot.receive(batch)
        await commit.wait()

    bot = start(menu=MENU, warning="Not saved")
    await bot.send(f"discord:{dc.dm(2001)}", buttons=BUTTONS)
    async with bot.running(slow):
        used = await (dc.slash("status") if what == "slash" else dc.press("Yes"))
        await until(lambda: bot.got)
        await bot.send(text="a call that began later", key="later")
        early = used.answer
        commit.set()
        await until(lambda: used.answer)
    assert early is None or early["data"]["content"] == "Not saved"  # a slow machine's


async def test_a_store_that_is_too_slow_gets_a_warning_and_the_buttons_stay(dc, start):
    commit = asyncio.Event()

    async def stuck(batch):
        await commit.wait()
        await bot.receive(batch)

    bot = start(warning="Not saved")
    await bot.send(f"discord:{dc.dm(2001)}", buttons=BUTTONS)
    async with bot.running(stuck):
        used = await dc.press("Yes")
        receipt = (await until(lambda: used.answer))["data"]
        commit.set()
        await until(lambda: bot.got)
    assert (receipt["content"], receipt["flags"] & 64) == ("Not saved", 64)
    assert (bot.texts, len(dc.visible(dc.dm(2001))[0].buttons)) == (["/forget yes"], 2)


async def test_a_failed_receipt_is_tried_again_and_loses_no_command(dc, bot, caplog):
    dc.fail("drop", on="callback")
    first = await dc.slash("status")
    await until(lambda: first.answer)
    dc.fail(503, math.inf, on="callback")
    second = await dc.slash("status")
    await until(lambda: "was not acknowledged" in caplog.text)
    assert len(await bot.heard()) == 2
    assert second.token not in caplog.text


@pytest.mark.parametrize("what", ["slash", "edit"])
async def test_an_interaction_or_an_edit_moves_no_cursor(dc, start, store, clock, what):
    async with (bot := start(menu=MENU)).running():
        await dc.say("one", channel=dc.channel)
        await until(lambda: bot.got)
        clock.advance(600)
        if what == "edit":
            await dc.edit("two")
        else:
            used = await dc.slash("status", channel=dc.channel)
            await until(lambda: used.answer)
        await dc.edit("three")
        await until(lambda: len(bot.got) == 3)
    cursors = await store.marks(f"discord:{dc.bot_id}:read:")
    assert max(map(int, cursors.values())) == dc.said


async def test_a_slash_command_keeps_its_place_among_missed_and_live_messages(dc, bot):
    bot.clock.advance(1)
    dc.disconnect(resumable=False)
    dc.fail(503, math.inf, on="history")
    await dc.say("missed", channel=dc.channel, wait=False)
    used = await dc.slash("status", channel=dc.channel)
    await dc.say("live", channel=dc.channel)
    await until(lambda: used.answer)
    dc.heal()
    await until(lambda: len(bot.got) == 3)
    assert bot.texts == ["missed", "/status", "live"]


async def test_the_menu_is_sent_only_when_it_has_changed(dc, start):
    counts = []
    for menu in (MENU, MENU, MENU[:1]):
        async with (bot := start(menu=menu)).running():
            await bot.heard()
            await bot.channel._background.idle()
        await until(lambda: not dc.connected)
        counts.append((dc.registrations, [len(c["options"]) for c in dc.commands.values()]))
    assert counts == [(1, [0, 1]), (1, [0, 1]), (2, [0])]


@pytest.mark.parametrize("fault", [503, 429, 200, "drop"])
async def test_a_failed_menu_harms_nothing_and_is_sent_on_reconnecting(dc, start, caplog, fault):
    dc.fail(fault, math.inf, on="commands")
    async with (bot := start(menu=MENU)).running():
        await until(lambda: "slash menu was not updated" in caplog.text)
        await bot.heard()
        assert bot.channel.problem is None
        dc.heal()
        dc.disconnect()
        await until(lambda: dc.commands)
