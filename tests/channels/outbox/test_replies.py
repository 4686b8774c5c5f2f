"""How a reply reaches a chat: its looks, and what is shown while it is written."""

import asyncio
import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot import texts
from channels.base import Piece
from channels.outbox.previews import EVERY, LONG
from tests.channels.discord_display import displayed
from tests.fakes.model import Answer, Events, Paced
from tests.fakes.waiting import until
from tests.process import spawned
from tests.world import ADMIN, GROUP, STRANGER, Gate, calling, said

BOTH = ("telegram", "discord")


class Chat:
    """A Telegram group or a Discord direct chat: where a preview is a message that is edited."""

    def __init__(self, world, platform):
        self.world, self.platform = world, platform
        self.api = getattr(world, platform)
        self.id = GROUP if platform == "telegram" else world.discord.dm(2001)

    async def say(self, text):
        if self.platform == "discord":
            await self.api.say(text)
        else:
            self.api.say(f"{self.api.mention} {text}", chat=GROUP)

    @property
    def visible(self):
        return [sent.text for sent in self.api.visible(self.id)]

    async def comes_to(self, *texts):
        await until(lambda: self.visible == list(texts))

    async def previews(self, text):
        await ticking(self.world, lambda: text in self.visible)


async def tick(world, times=1):
    """Let the previews take their next steps."""
    for _ in range(times):
        await until(lambda: following(world))
        world.clock.advance(EVERY)
        await asyncio.sleep(0)
        await until(lambda: following(world) or not followers())


def followers():
    return [t for t in asyncio.all_tasks() if t.get_coro().__qualname__ == "Previews._follow"]


def following(world):
    """Whether a turn's previews are waiting for the clock."""
    return any(task._fut_waiter in world.clock.alarms for task in followers())


async def ticking(world, condition):
    async with asyncio.timeout(20):
        while not condition():
            await tick(world)


def stored_previews(world):
    marks = world.rows("SELECT value FROM marks WHERE name LIKE 'previews:%'")
    return [handle for (value,) in marks for handle in json.loads(value)]


def streaming(world, *parts):
    """The model writes these, waiting after each but the last. Returns what lets it go on."""
    gates = [asyncio.Event() for _ in parts[1:]]
    script = [step for pair in zip(parts, gates, strict=False) for step in pair]
    world.model.respond = lambda seen: Paced(*script, parts[-1])
    return gates


@pytest.fixture(params=BOTH)
async def chat(world, request):
    await world.start(platforms=[request.param])
    chat = Chat(world, request.param)
    yield chat
    assert chat.api.refused == []


async def test_tables_links_and_lookalikes_arrive_whole(world, chat):
    odd = "List<int>, 2*3*4, a lone * and __init__.py"
    links = [f"[page {n}](https://example.com/{n})" for n in range(150)]
    reply = f"| a | 漢 |\n|---|---|\n| 100 | b |\n\n{odd}\n\n{' '.join(links)} END"
    world.model.respond = lambda seen: reply
    await chat.say("hi")
    await until(lambda: chat.visible and chat.visible[-1].endswith("END"))
    if chat.platform == "discord":
        shown = [displayed(text) for text in chat.visible]
        texts = [text for text, _ in shown]
        styles = [kind for _, styled in shown for kind, _ in styled]
    else:
        texts = chat.visible
        styles = [e.get("url", e["type"]) for sent in chat.api.sent for e in sent.entities]
    pages = " ".join(f"page {n}" for n in range(150))
    assert " ".join(texts).split() == f"a | 漢 ----+--- 100 | b {odd} {pages} END".split()
    assert styles == ["pre", *(f"https://example.com/{n}" for n in range(150))]


async def test_our_own_sentences_quote_people_literally_on_discord(world):
    await world.start(platforms=["discord"])
    await world.discord.say("/pin 2*3*4 is __not__ ||secret||")
    await world.discord.say("/pins")
    await until(lambda: len(world.discord.sent) == 2)
    text, styled = displayed(world.discord.sent[-1].text)
    assert "2*3*4 is __not__ ||secret||" in text
    assert not styled


async def test_a_fast_reply_is_one_call_and_leaves_nothing(world):
    await world.start()
    await until(lambda: world.telegram.commands)
    world.telegram.calls.clear()
    assert await world.say("hi") == ["re: hi"]
    assert world.telegram.calls == ["sendMessage"]
    assert not followers()
    assert world.rows("SELECT * FROM marks WHERE name LIKE 'previews%'") == []


async def test_typing_starts_once_it_is_slow_and_is_renewed_within_five_seconds(world, chat):
    world.model.respond = gate = Gate(lambda seen: True)
    await chat.say("hi")
    await gate.reached()
    counts = [len(chat.api.typing)]
    for _ in range(7):
        await tick(world)
        counts.append(len(chat.api.typing))
    assert counts == [0, 1, 1, 1, 2, 2, 2, 3]
    gate.opened.set()
    await chat.comes_to("re: hi")
    assert len(chat.api.sent) == 1


async def test_a_preview_grows_and_then_gives_way_to_a_fresh_reply(world, chat):
    first, second = streaming(world, "One", " two", " three")
    await chat.say("hi")
    await chat.previews("One")
    first.set()
    await chat.previews("One two")
    await tick(world, 3)
    assert (len(chat.api.edits), chat.api.refused) == (1, [])
    second.set()
    await chat.comes_to("One two three")
    assert [(s.text, s.silent) for s in chat.api.sent] == [("One", True), ("One two three", False)]
    await until(lambda: not stored_previews(world))


async def test_a_private_telegram_chat_gets_a_styled_draft_that_outlasts_other_messages(world):
    await world.start()
    [gate] = streaming(world, "**One**", " two")
    await world.post("hi")
    drafts = world.telegram.drafts
    await ticking(world, lambda: drafts)
    assert (drafts[0].text, drafts[0].entities[0]["type"]) == ("One", "bold")
    assert not stored_previews(world)
    await world.ask("/status")
    await until(lambda: not world.rows("SELECT * FROM outbox"))
    await ticking(world, lambda: len(drafts) == 2)
    gate.set()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN)[1:] == ["One two"]


async def test_a_draft_gives_way_to_a_message_so_that_stop_can_be_sent(world):
    """Telegram for Android disables the send button while a draft shows."""
    await world.start()
    tg, (first, _) = world.telegram, streaming(world, "One", " two", " three")
    await world.post("hi")
    await ticking(world, lambda: tg.drafts)
    await tick(world, 8)
    assert [(sent.text, sent.silent) for sent in tg.visible(ADMIN)] == [("One", True)]
    first.set()
    await tick(world, 30)
    assert (len(tg.drafts), [edit.text for edit in tg.edits], tg.refused) == (1, ["One two"], [])
    await world.post("/stop")
    await until(lambda: [sent.text for sent in tg.visible(ADMIN)] == [texts.STOPPED])


@pytest.mark.parametrize(("forum", "topic"), [(True, 1), (False, None)])
async def test_typing_shows_in_a_forums_general_topic(world, forum, topic):
    await world.start()
    tg, [gate] = world.telegram, streaming(world, "One", " two")
    tg.forums = {GROUP} if forum else set()
    await world.post(f"{tg.mention} hi", chat=GROUP)
    await ticking(world, lambda: tg.visible(GROUP))
    gate.set()
    await until(lambda: tg.deleted)
    assert (tg.typing[0], tg.refused) == ((GROUP, topic), [])


async def test_a_character_split_between_two_chunks_is_never_shown_broken(world, chat):
    [gate] = streaming(world, "Hi \ud83d", "\ude00")
    await chat.say("hi")
    await ticking(world, lambda: chat.visible)
    assert chat.visible == ["Hi"]
    gate.set()
    await chat.comes_to("Hi 😀")


async def test_a_long_reply_previews_its_tail_and_ends_as_if_unstreamed(world, chat):
    code = "```py\n" + "".join(f"line_{n} = {n}\n" for n in range(500))
    [gate] = streaming(world, code, "```\nEND")
    await chat.say("hi")
    await ticking(world, lambda: chat.visible)
    assert "line_499 = 499" in chat.visible[0]
    assert "line_0 " not in chat.visible[0]
    gate.set()
    await until(lambda: chat.api.deleted)
    streamed = chat.visible
    await chat.say("again")
    await chat.comes_to(*streamed, *streamed)


async def test_a_long_preview_is_rendered_off_the_event_loop(world, chat):
    streaming(world, "a " * LONG, "END")
    await chat.say("hi")
    await until(lambda: world.model.requests)
    asyncio.get_running_loop().set_default_executor(pool := ThreadPoolExecutor())
    await ticking(world, lambda: chat.visible)
    assert pool._threads


async def test_a_running_tool_is_named(world, chat):
    parent = calling(("subagent", {"task": "dig"}))
    gate = Gate(lambda seen: True, lambda seen: Answer("dug"))
    world.model.respond = lambda seen: (gate if said(seen).endswith("dig") else parent)(seen)
    await chat.say("hi")
    await gate.reached()
    await chat.previews("⚙️ Using subagent…")
    gate.opened.set()
    await chat.comes_to("done")


@pytest.mark.parametrize("fault", [429, 403, 503])
async def test_previews_stop_at_flood_control_or_refusal_and_one_reply_remains(world, chat, fault):
    first, second = streaming(world, "One", " two", " three")
    await chat.say("hi")
    await chat.previews("One")
    chat.api.fail(fault, on="edit")
    first.set()
    await ticking(world, lambda: not followers())
    second.set()
    await chat.comes_to("One two three")
    assert chat.api.edits == []


async def test_an_answer_in_mid_turn_leaves_the_preview_standing(world, chat):
    first, second = streaming(world, "One", " two", " three")
    await chat.say("hi")
    await chat.previews("One")
    await chat.say("/status")
    status = await until(lambda: chat.visible[1:])
    first.set()
    await chat.previews("One two")
    second.set()
    await chat.comes_to(*status, "One two three")


async def test_the_preview_stays_until_the_reply_has_got_through(world):
    await world.start()
    chat, sending, through = Chat(world, "telegram"), asyncio.Event(), asyncio.Event()
    [gate] = streaming(world, "One", " two")
    await chat.say("hi")
    await chat.previews("One")
    hold_sends(world, "One two", sending, through)
    gate.set()
    await sending.wait()
    await world.ask("/status")  # in another chat, to give a wrong deletion time to happen
    assert chat.visible == ["One"]
    through.set()
    await chat.comes_to("One two")


def hold_sends(world, text, reached, go_on):
    """Have Telegram take its time over the message with this text."""
    send = world.telegram._send_message

    async def slowly(params):
        if params["text"] == text:
            reached.set()
            await go_on.wait()
        return await send(params)

    world.telegram._send_message = slowly


async def test_a_preview_call_in_flight_does_not_hold_up_the_reply_and_is_withdrawn(world):
    await world.start()
    chat, sending, through = Chat(world, "telegram"), asyncio.Event(), asyncio.Event()
    [gate] = streaming(world, "One", " two")
    hold_sends(world, "One", sending, through)
    await chat.say("hi")
    await until(lambda: sending.is_set() or world.clock.advance(EVERY))
    gate.set()
    await chat.comes_to("One two")
    through.set()
    await until(lambda: chat.api.deleted)
    assert chat.visible == ["One two"]


async def test_stop_takes_the_preview_away(world, chat):
    streaming(world, "One", " two")
    await chat.say("hi")
    await chat.previews("One")
    await chat.say("/stop")
    await until(lambda: chat.api.deleted and chat.visible)
    assert chat.visible == [texts.STOPPED]


async def test_a_failure_takes_the_preview_away(world, chat):
    gate = asyncio.Event()
    half = {"choices": [{"index": 0, "delta": {"content": "One"}}]}
    world.model.respond = lambda seen: Events([half, gate])
    await chat.say("hi")
    await chat.previews("One")
    gate.set()
    await until(lambda: chat.api.deleted)
    assert chat.visible == [texts.POSTPONED]


@pytest.mark.parametrize("reachable", [True, False])
async def test_a_shutdown_withdraws_the_preview_or_leaves_it_to_the_next_start(
    world, chat, reachable
):
    [gate] = streaming(world, "One", " two")
    await chat.say("hi")
    await chat.previews("One")
    chat.api.fail(503, 0 if reachable else math.inf, on="delete")
    await world.stop()
    assert chat.visible == ([] if reachable else ["One"])
    chat.api.heal()
    gate.set()
    await world.start(platforms=[chat.platform])
    await chat.comes_to("One two")
    await until(lambda: not stored_previews(world))


async def test_a_kill_leaves_one_complete_reply(world):
    chats = [Chat(world, platform) for platform in BOTH]
    [gate] = streaming(world, "One", " two")
    async with spawned("run", "--config", world.config_file(platforms=BOTH)):
        for chat in chats:
            await chat.say("hi")
        await until(lambda: all(chat.visible for chat in chats))
        await until(lambda: len(stored_previews(world)) == 2)
    gate.set()
    await until(lambda: not world.discord.connected and not world.telegram.polling)
    await world.start(platforms=BOTH)
    for chat in chats:
        await chat.comes_to("One two")


async def test_with_previews_off_there_is_only_typing(world):
    await world.start(channels={"telegram": {"previews": False}})
    [gate] = streaming(world, "One", " two")
    await world.post("hi")
    await ticking(world, lambda: len(world.telegram.typing) == 3)
    gate.set()
    await world.daemon.settled()
    assert (world.telegram.drafts, world.telegram.texts(ADMIN)) == ([], ["One two"])


async def test_previews_leave_the_reply_its_turn_under_the_rate_limit(world):
    await world.start(channels={"telegram": {"rate_limit": True}})
    chat = Chat(world, "telegram")
    gates = streaming(world, *(f" w{n}" for n in range(21)))
    await chat.say("hi")
    await chat.previews("w0")
    for gate in gates[:-1]:
        gate.set()
        await tick(world)
    assert 3 < len(chat.api.edits) <= 10  # in thirty seconds
    gates[-1].set()
    await chat.comes_to(" ".join(f"w{n}" for n in range(21)))
    assert world.clock.sleeps == []


async def test_a_preview_that_the_rate_limit_would_skip_is_not_rendered(world, monkeypatch):
    await world.start(channels={"telegram": {"rate_limit": True}})
    chat, renders = Chat(world, "telegram"), []
    monkeypatch.setattr(
        "channels.telegram.channel.for_telegram", lambda text: renders.append(text) or [Piece(text)]
    )
    gates = streaming(world, *(f" w{n}" for n in range(12)))
    await chat.say("hi")
    await chat.previews(" w0")
    for gate in gates[:-1]:
        gate.set()
        await tick(world)
    assert len(renders) == 1 + len(chat.api.edits) < len(gates)


async def test_a_reply_overtakes_the_refusals_of_a_crowd_of_strangers(world):
    clock = world.clock
    clock.sleep = lambda seconds: clock.sleep_until(clock.now() + seconds)
    await world.start(channels={"telegram": {"rate_limit": True}})
    for stranger in range(STRANGER, STRANGER + 40):
        world.telegram.say("hello", user=stranger)
    await world.post("hi")
    await until(lambda: world.rows("SELECT 1 FROM outbox WHERE session_id = 'telegram:1001'"))
    while len(world.telegram.sent) < 41:
        before = len(world.telegram.sent)
        clock.advance(0.081)  # room for two
        await until(lambda n=before: len(world.telegram.sent) > n)
    assert [sent.chat for sent in world.telegram.sent].index(ADMIN) < 15
