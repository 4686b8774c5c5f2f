"""The structured path through the whole daemon: trims, overflows and their notices."""

import pytest

from runtime.agents.prompt import LONG
from runtime.context.view import BREADCRUMB
from runtime.providers.base import Fault
from tests.fakes.model import Answer
from tests.runtime.chats.test_chat import LIST, sentence
from tests.world import ADMIN, calling, chatty, everything

NO_SUMMARIES = {"compaction": {"strategy": "off"}}
MANUAL = {"threshold_tokens": 10**6, "threshold_messages": 999}
CAP_6 = NO_SUMMARIES | {"max_history_messages": 6, "trim_headroom": 0}


def breadcrumbs(seen):
    return [n for n, message in enumerate(seen.messages) if message.text == BREADCRUMB.text]


async def test_a_trim_leaves_one_breadcrumb_an_event_and_a_silent_notice_after_the_reply(any_world):
    world = any_world
    await world.start(profile=CAP_6)
    posts = await world.talk(4)
    assert posts[-2:] == ["re: turn 3", *world.notices]
    assert posts[-1].startswith("✂️ Set aside 1 older turn to stay within the message limit.")
    (event,) = world.events("history_trimmed")
    assert (event["dropped_messages"], event["kept_turns"], event["reason"]) == (
        2,
        3,
        "message_cap",
    )
    await world.talk(3)
    assert breadcrumbs(world.last) == [0]
    assert "Set aside" not in everything(world.last)


async def test_later_trims_are_added_up_for_ten_minutes_across_a_restart(world):
    await world.start(profile=CAP_6)
    await world.talk(7)
    await world.restart()
    world.clock.advance(599)
    await world.say("still quiet")
    assert len(world.notices) == 1
    world.clock.advance(1)
    await world.say("now")
    assert "5 older turns" in world.notices[1]


async def test_notices_can_be_turned_off_for_a_chat(world):
    await world.start(profile=CAP_6, chats={f"telegram:{ADMIN}": {"notices": False}})
    await world.talk(5)
    assert (world.notices, len(world.events("history_trimmed"))) == ([], 2)


async def test_typing_the_daemons_own_markers_starts_ordinary_turns(world):
    await world.start(profile=CAP_6)
    for text in ("[Tool results]", "[history_summary]", BREADCRUMB.text, "last"):
        await world.say(text)
    assert [event["dropped_turns"] for event in world.events("history_trimmed")] == [1]
    assert breadcrumbs(world.last) == [0]


async def test_thirty_tool_calls_under_a_cap_of_fifty_keep_the_users_message(any_world):
    world = any_world
    await world.start(profile={"max_history_messages": 50, "max_tool_iterations": 40})
    await world.say("before")
    world.model.respond = calling(*[LIST] * 30)
    assert (await world.say("the task"))[0] == "done"
    turn = [seen for seen in world.model.requests if "the task" in everything(seen)]
    assert (len(turn), world.model.refused) == (31, [])


async def test_the_view_is_the_same_bytes_after_a_restart(any_world):
    world = any_world
    write = ("write_file", {"path": "f", "content": "0123456789" * 300})
    await world.start(profile={"max_context_tokens": 8000, "compaction": MANUAL})
    world.model.respond = calling(write, ("read_file", {"path": "f"}))
    await world.talk(8)
    world.model.respond = chatty
    await world.say("/compact")
    await world.say("before")
    before = world.last
    await world.restart()
    await world.say("after")
    assert world.last.messages[:-2] == before.messages
    assert world.events("compact_completed")


async def test_old_tool_output_goes_before_any_conversation(world):
    await world.start(profile=NO_SUMMARIES | {"max_context_tokens": 6000})
    world.put_file("f", "x" * 8000)
    world.model.respond = calling(("read_file", {"path": "f"}))
    await world.talk(8)
    assert "turn 0" in world.last.messages[0].text
    assert world.last.messages[2].text == "[read_file result left out: 8000 characters]"
    assert world.last.messages[-1].text == "x" * 8000
    assert world.events("microcompact_boundary")
    assert world.events("history_trimmed") == world.notices == []


async def test_signed_thinking_is_accepted_after_trims_and_summaries(any_world):
    world = any_world
    script = calling(LIST)

    def thinking(seen):
        answer = script(seen)
        return Answer(
            **vars(Answer(answer) if isinstance(answer, str) else answer) | {"reasoning": "hm"}
        )

    world.model.respond = thinking
    await world.start(profile={"max_history_messages": 14, "compaction": MANUAL})
    for _ in range(3):
        assert (await world.talk(5)).count("done") == 5
        await world.say("/compact")
        await world.restart()
    assert world.model.refused == []
    assert world.events("compact_completed")


async def test_dense_text_overflows_no_request_once_usage_has_been_reported(any_world):
    world = any_world
    world.model.bytes_per_token, world.model.window = 1.4, 8000
    await world.start(profile=NO_SUMMARIES)
    await world.talk(20, "{} " + "北京很大" * 80)
    assert world.model.refused == []
    assert {event["reason"] for event in world.events("history_trimmed")} == {"token_budget"}


async def test_an_overflow_teaches_the_window_and_runs_no_tool_again(any_world):
    world = any_world
    world.model.window, world.model.report_window = 3000, False
    world.model.respond = calling(LIST)
    await world.start(profile=NO_SUMMARIES)
    posts = await world.talk(12, "{} " + "x" * 2000)
    assert posts.count("done") == world.kinds().count("tool_result") == 12
    assert len(world.model.refused) == 1
    assert world.events("history_trimmed")[0]["reason"] == "provider_overflow"


@pytest.mark.parametrize("restart", [False, True])
async def test_a_message_too_large_for_the_model_costs_the_chat_nothing(any_world, restart):
    world = any_world
    world.model.window = 4000
    await world.start()
    await world.say("remember me")
    assert await world.say("y" * 30_000) == [sentence(Fault.OVERFLOW)]
    if restart:
        await world.restart()
    assert await world.say("next") == ["re: next"]
    assert [m.text.rpartition(" wrote:\n")[2] for m in world.last.messages] == [
        "remember me",
        "re: remember me",
        "next",
    ]
    assert world.rows("SELECT count(*) FROM transcript WHERE length(text) = 30000") == [(1,)]


async def test_a_prompt_that_fills_the_budget_is_named_at_the_start(world, caplog):
    await world.start(profile={"max_context_tokens": 100})
    assert "of a budget of 100" in caplog.text


async def test_a_result_is_cut_as_it_is_recorded(world):
    await world.start(profile={"max_tool_result_chars": 9})
    world.put_file("f", "abcdefghijklmnopqrstuvwxyz")
    world.model.respond = calling(("read_file", {"path": "f"}))
    await world.say("go")
    cut = "abcdef\n[... 17 characters left out ...]\nxyz"
    assert world.last.messages[-1].text == cut
    assert world.rows("SELECT text FROM transcript WHERE kind = 'tool_result'") == [(cut,)]


async def test_tools_in_the_prompt_start_no_turn_with_their_results(world):
    await world.start(provider={"tool_mode": "prompt"}, profile=NO_SUMMARIES)
    call = '<tool_call>{"name": "list_files", "arguments": {}}</tool_call>'
    world.model.respond = lambda s: "done" if "[Tool results]" in s.messages[-1].text else call
    assert await world.say("go") == ["done"]
    assert (world.last.tools, world.last.messages[-1].role) == ([], "user")
    assert world.kinds() == ["user", "assistant", "tool_result", "assistant"]


@pytest.mark.parametrize("compact", [True, False])
async def test_compact_context_picks_the_short_prompt_and_caps_persona_files(world, compact):
    (world.folder / "SOUL.md").write_text("§" * 9000)
    agents = {"default": {"persona_dir": str(world.folder)}}
    await world.start(agents=agents, profile={"compact_context": compact})
    await world.say("hi")
    assert world.last.system.count("§") == (6000 if compact else 9000)
    assert world.last.system.startswith(LONG) is not compact


async def test_turning_notices_off_drops_what_was_still_untold(world):
    await world.start(profile=CAP_6)
    await world.talk(6)
    await world.say("/notices off")
    world.clock.advance(600)
    assert await world.say("later") == ["re: later"]


async def test_a_trim_in_a_turn_with_tools_is_still_told_after_the_reply(world):
    world.model.respond = calling(LIST)
    await world.start(profile=CAP_6)
    assert [post[0] for post in await world.talk(2)] == ["d", "d", "✂"]
