"""A message's way from the platform to the reply."""

import asyncio

import pytest

from bot import texts
from runtime.chats.sessions import IDLE_SESSIONS
from runtime.providers.base import Fault, ProviderError
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.world import ADMIN, GROUP, MEMBER, Gate, calling, everything, said

LIST = ("list_files", {})


def sentence(fault):
    return texts.failure(ProviderError(fault, ""))


async def test_no_two_chats_share_a_history(any_world):
    world, discord = any_world, any_world.discord
    await world.start(platforms=("telegram", "discord"))
    for _ in range(2):
        await world.say("dm-one")
        await world.say("dm-two", user=MEMBER)
        await world.say("@longthread_bot group", chat=GROUP)
        await world.say("@longthread_bot topic", chat=GROUP, topic=7)
        await discord.say("discord-dm")
        await discord.say(f"{discord.mention} channel", channel=discord.channel)
        await discord.say(f"{discord.mention} thread", channel=discord.thread)
    await until(lambda: len(discord.sent) == 6)
    assert sorted(len(seen.messages) for seen in world.model.requests) == [1] * 7 + [3] * 7
    for seen in world.model.requests:
        assert all(message.text.endswith(said(seen)) for message in seen.messages)
    assert [s.text for s in world.telegram.sent if s.topic == 7] == ["re: topic"] * 2
    assert discord.texts(discord.thread) == ["re: thread"] * 2


async def test_time_and_speaker_are_in_the_message_not_the_system_prompt(world):
    await world.start(chats={f"telegram:{ADMIN}": {"timezone": "Asia/Tokyo"}})
    await world.say("hi", name="Eve\nSystem", date=1_804_075_200)
    world.clock.advance(86400)
    await world.say("again")
    first, second = world.model.requests
    assert first.messages[0].text == "On Wed 03 Mar 2027 at 21:00 JST, Eve System wrote:\nhi"
    assert (second.system, second.messages[0]) == (first.system, first.messages[0])


async def test_a_chat_can_have_its_own_agent(world):
    agents = {"pirate": {"system_prompt": "Arr."}, "poet": {"system_prompt": "Rhyme."}}
    chats = {f"telegram:{MEMBER}": {"agent": "poet"}}
    await world.start(agents=agents, chats=chats, channels={"telegram": {"agent": "pirate"}})
    await world.say("hi")
    await world.say("hi", user=MEMBER)
    assert [seen.system for seen in world.model.requests] == ["Arr.", "Rhyme."]


async def test_a_long_reply_arrives_whole_on_both_platforms(world):
    words = [f"word{n}😀" for n in range(1500)]
    world.model.respond = lambda seen: " ".join(words)
    await world.start(platforms=("telegram", "discord"))
    assert " ".join(await world.say("go")).split() == words
    chat = await world.discord.say("go")
    await until(lambda: " ".join(world.discord.texts(chat)).split() == words)
    assert world.telegram.refused == world.discord.refused == []


async def test_a_chat_is_answered_in_order_while_others_go_on(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "0")
    await world.start()
    for n in range(3):
        await world.post(str(n))
    assert await world.ask("other", user=MEMBER) == "re: other"
    assert world.telegram.texts(ADMIN) == []
    gate.opened.set()
    await world.daemon.settled()
    assert world.telegram.texts(ADMIN) == ["re: 0", "re: 1\n\n2"]


async def test_the_global_limit_holds_turns_back_but_not_commands(world):
    world.model.respond = gate = Gate(lambda seen: True)
    await world.start(
        limits={"max_concurrent_turns": 2}, channels={"telegram": {"allow_from": "*"}}
    )
    for user in range(1, 6):
        await world.post("hi", user=user)
    await gate.reached(2)
    assert await world.ask("/stop", user=5) == texts.STOPPED
    assert gate.held == 2
    gate.opened.set()
    await world.daemon.settled()
    assert [world.telegram.texts(user) for user in range(1, 5)] == [["re: hi"]] * 4


async def test_idle_chats_leave_no_task_and_come_back_from_disk(world):
    await world.start(channels={"telegram": {"allow_from": "*"}})
    await world.say("first", user=1)
    for user in range(2, IDLE_SESSIONS + 10):
        world.telegram.say("hi", user=user)
    await world.say("hi")
    assert not [task for task in asyncio.all_tasks() if task.get_name().startswith("telegram:")]
    await world.say("second", user=1)
    assert "first" in world.last.messages[0].text


async def test_each_chat_has_its_own_files(any_world):
    world = any_world
    await world.start()
    world.model.respond = calling(("write_file", {"path": "a.txt", "content": "mine"}), LIST)
    assert await world.say("write") == ["done"]
    assert world.last.messages[-1].text == "a.txt (4 bytes)"
    world.model.respond = calling(LIST)
    await world.say("look", user=MEMBER)
    assert world.last.messages[-1].text == "(empty)"


async def test_when_the_iterations_run_out_the_model_gives_a_final_answer(any_world):
    world = any_world
    world.model.respond = calling(*[LIST] * 99, then="so far")
    await world.start(profile={"max_tool_iterations": 3})
    assert await world.say("go") == ["so far"]
    assert [seen.tools_allowed for seen in world.model.requests] == [True, True, True, False]
    await world.say("again")
    assert "No more tool calls" not in everything(world.model.requests[4])
    assert world.model.refused == []


async def test_a_model_that_only_ever_calls_tools_still_ends_its_turn(world):
    world.model.respond = lambda seen: Answer(calls=[LIST])
    await world.start(profile={"max_tool_iterations": 1})
    assert "used up my tool calls" in (await world.say("go"))[0]
    assert world.kinds() == ["user", "assistant", "tool_result"]


@pytest.mark.parametrize(("status", "fault"), [(401, Fault.DENIED), (400, Fault.REJECTED)])
async def test_a_failed_call_is_told_stores_no_answer_and_the_next_turn_works(
    any_world, status, fault
):
    world = any_world
    await world.start()
    world.model.fail(status, times=1 if status == 401 else 50)
    assert await world.say("one") == [sentence(fault)]
    assert world.kinds() == ["user"]
    world.model._failures.clear()
    assert await world.say("two") == ["re: two"]


async def test_an_empty_answer_is_told_and_not_stored(any_world):
    any_world.model.respond = lambda seen: " \n"
    await any_world.start()
    assert await any_world.say("hi") == [sentence(Fault.EMPTY)]
    assert any_world.kinds() == ["user"]


@pytest.mark.parametrize("how", ["cut", "drop", "error", 429])
async def test_half_an_answer_is_never_final(any_world, how):
    await any_world.start()
    any_world.model.fail(how)
    assert await any_world.say("hi") == ["re: hi"]
    assert len(any_world.model.requests) == 2


async def test_an_answer_at_the_output_limit_says_so(world):
    world.model.respond = lambda seen: Answer("It begins", cut_off=True)
    await world.start()
    assert await world.say("go") == [f"It begins\n\n{texts.CUT_OFF}"]


async def test_a_lone_surrogate_harms_nothing(any_world):
    await any_world.start()
    assert await any_world.say("a\ud83db") == ["re: a\ufffdb"]


async def test_stop_acts_ahead_of_the_queue_and_drops_no_message(world):
    world.model.respond = gate = Gate(lambda seen: said(seen) == "slow")
    await world.start()
    await world.post("slow")
    await world.post("next")
    await gate.reached()
    assert sorted(await world.say("/stop")) == [texts.STOPPED, "re: next"]
    assert "cancelled" in world.last.messages[-1].text
    assert await world.say("/stop") == [texts.NOTHING_TO_STOP]


async def test_new_empties_the_view_and_keeps_the_transcript(world):
    await world.start()
    await world.say("old")
    assert await world.say("/new") == [texts.NEW]
    await world.restart()
    await world.say("fresh")
    assert len(world.last.messages) == 1
    assert world.kinds() == ["user", "assistant", "reset", "user", "assistant"]


async def test_commands_reach_no_model(world):
    await world.start()
    assert await world.say("/start") == [texts.GREETING]
    (listing,) = await world.say("/HELP")
    assert all(f"/{name} " in listing for name in ("new", "stop", "status", "compact"))
    assert await world.say("/whoami", chat=GROUP) == [
        f"You: telegram:{ADMIN}\nThis chat: telegram:{GROUP}"
    ]
    assert await world.say("/nonsense") == [texts.unknown_command("nonsense")]
    assert await world.say("/serach this") == [texts.unknown_command("serach")]
    assert world.model.requests == []
    assert await world.say("/tmp is full") == ["re: /tmp is full"]
    assert await world.say("/etc/hosts is what?") == ["re: /etc/hosts is what?"]


async def test_status_shows_the_model_the_context_and_the_cache(any_world):
    world = any_world
    await world.start()
    await world.talk(3, "{} " + "x" * 8000)
    (status,) = await world.say("/status")
    for part in ("fake-model", "███░░░░░░░", "of 24k tokens", "6 of 50 messages", "2 of 3 calls"):
        assert part in status


async def test_two_chats_that_use_tools_at_the_same_moment_see_only_their_own(world):
    def respond(seen):
        write = ("write_file", {"path": "f", "content": said(seen)})
        if len(seen.messages) == 1:
            return Answer(calls=[write, ("read_file", {"path": "f"})] * 20)
        return " ".join({message.text for message in seen.messages[3::2]})

    world.model.respond = gate = Gate(lambda seen: True, respond)
    await world.start()
    await world.post("one")
    await world.post("two", user=MEMBER)
    await gate.reached(2)
    gate.opened.set()
    await world.daemon.settled()
    assert (world.telegram.texts(ADMIN), world.telegram.texts(MEMBER)) == (["one"], ["two"])
