"""All that the model says is posted, once and in order."""

import pytest

from bot import texts
from bot.jobs.silence import is_silent
from runtime.providers.base import Fault, ProviderError
from tests.bot.jobs.harness import HOUR, HOURLY, passing, start, states
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.world import Gate, rounds_made, said, saying

LIST = [("list_files", {})]
WRITE = [("write_file", {"path": "a", "content": "b"})]


def posted(world):
    return [sent.text for sent in world.telegram.sent]


async def test_text_beside_calls_is_posted_in_order(any_world):
    any_world.model.respond = saying(Answer("It is 42.", LIST), Answer("Saved.", WRITE), "Bye.")
    await any_world.start()
    assert await any_world.say("hi") == ["It is 42.", "Saved.", "Bye."]
    assert await any_world.say("again") == ["It is 42.", "Saved.", "Bye."]


async def test_the_same_words_twice_in_a_turn_are_posted_once(world):
    world.model.respond = saying(Answer("It is 42.", LIST), Answer("It is 42.", WRITE), "It is 42.")
    await world.start()
    assert await world.say("hi") == ["It is 42."]


@pytest.mark.parametrize("last", ["Bye.", "", "It is 42."])
async def test_a_remark_arrives_in_mid_turn_and_no_restart_repeats_it(world, last):
    gate = Gate(rounds_made, saying(Answer("It is 42.", LIST), last))
    world.model.respond = gate
    await world.start()
    assert await world.ask("hi") == "It is 42."
    await gate.reached()
    await until(lambda: not world.rows("SELECT 1 FROM outbox"))
    await world.restart()
    gate.opened.set()
    await until(lambda: world.events("turn_finished"))
    await world.daemon.settled()
    assert posted(world) == ["It is 42.", *(["Bye."] if last == "Bye." else [])]


async def test_with_an_empty_last_message_the_earlier_text_is_the_answer(any_world):
    any_world.model.respond = saying(Answer("I have saved it.", WRITE), "")
    await any_world.start()
    assert await any_world.say("save it") == ["I have saved it."]
    assert any_world.events("turn_finished")[0]["outcome"] == "answered"
    any_world.model.respond = lambda seen: "Fine."
    assert await any_world.say("and now?") == ["Fine."]


@pytest.mark.parametrize("nudged", ["Saved.", ""])
async def test_a_model_that_says_nothing_after_its_tools_is_asked_once_more(world, nudged):
    def respond(seen):
        return saying(Answer(calls=WRITE), "")(seen) if seen.tools_allowed else nudged

    world.model.respond = respond
    await world.start()
    assert await world.say("save it") == [nudged or texts.failure(ProviderError(Fault.EMPTY, ""))]
    assert len(world.model.requests) == 3


@pytest.mark.parametrize(
    ("answers", "delivered"),
    [
        ([Answer("Rain at five.", LIST), "That is all."], ["Rain at five.\n\nThat is all."]),
        ([Answer("Rain at five.", LIST), ""], ["Rain at five."]),
        ([Answer("NO_REPLY", LIST), "Rain after all."], ["Rain after all."]),
        ([Answer("Let me look.", LIST), "(NO_REPLY)"], []),
        ([Answer("Let me look.", LIST), Answer("NO_REPLY", WRITE), ""], []),
    ],
)
async def test_a_job_delivers_all_of_its_text_or_none(world, answers, delivered):
    world.model.respond = saying(*answers)
    await start(world, HOURLY)
    await passing(world, HOUR)
    assert posted(world) == delivered
    assert states(world) == ["ok" if delivered else "silent"]


async def test_a_subagent_reports_all_that_it_said(world):
    def respond(seen):
        if said(seen) == "look":
            return saying(Answer("It is 42.", LIST), "Done.")(seen)
        return saying(Answer(calls=[("subagent", {"task": "look"})]), "ok")(seen)

    world.model.respond = respond
    await world.start()
    assert await world.say("hi") == ["ok"]
    assert world.last.messages[-1].text == "It is 42.\n\nDone."


@pytest.mark.parametrize(
    "text",
    [
        *("(NO_REPLY)", "«NO_REPLY»", "<NO_REPLY>", "<NO_REPLY/>", "**no_reply**", "> NO_REPLY 🤫"),
        *(
            "<answer>NO_REPLY</answer>",
            '{"response": "NO_REPLY"}',
            "Answer: [SILENT]",
            "- [silent]",
        ),
        *('```json\n{\n  "reply": "NO_REPLY"\n}\n```', "$\\boxed{NO\\_REPLY}$", "「NO_REPLY」。"),
        *("Nothing new today. NO_REPLY", "All quiet.\n\nNO_REPLY", "NO_REPLY\n(no news)", " \n"),
    ],
)
def test_the_silence_token_counts_in_any_wrapping(text):
    assert is_silent(text)


@pytest.mark.parametrize(
    "text",
    [
        *("No reply.", "Silent", "A mail came from no_reply", "NO_REPLY@bank.example wrote to you"),
        *("I would say NO_REPLY, but the disk is full.", "The flag is now CASINO_REPLY", "👍"),
    ],
)
def test_news_that_resembles_the_token_is_delivered(text):
    assert not is_silent(text)
