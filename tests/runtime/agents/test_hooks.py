import json
import sys

import pytest

from tests.runtime.chats.test_compaction import SMALL, summaries
from tests.world import ADMIN, SUMMARY, everything


def hook(event, code, **more):
    return {"event": event, "command": [sys.executable, "-c", code], **more}


ECHO = "import sys; print(sys.stdin.read())"


async def test_session_start_joins_the_view_once_and_is_renewed_by_a_compaction_and_by_new(world):
    await world.start(profile=SMALL, hooks=[hook("session_start", ECHO)])

    def facts():
        (line,) = [line for line in everything(world.last).splitlines() if line.startswith("{")]
        return json.loads(line)

    await world.talk(2)
    assert facts() == {"event": "session_start", "session_id": f"telegram:{ADMIN}", "source": "new"}
    await world.talk(2)
    await world.restart()
    await world.say("next")
    assert (facts()["source"], facts()["summary"]) == ("compact", SUMMARY)
    assert len(world.events("compact_completed")[0]["hook_result_message_ids"]) == 1
    await world.say("/new")
    await world.say("hi")
    assert facts()["source"] == "new"
    assert world.kinds().count("hook") == 3


async def test_pre_compact_steers_the_summary_and_gets_the_focus_as_data(world):
    await world.start(hooks=[hook("pre_compact", ECHO)])
    await world.talk(7)
    await world.say("/compact $(reboot)")
    assert '"trigger": "manual", "focus": "$(reboot)"' in summaries(world)[0].messages[-1].text


async def test_a_hook_gets_no_secret(world, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-do-not-show")
    await world.start(hooks=[{"event": "session_start", "command": "env"}])
    await world.say("hi")
    assert "PATH=" in everything(world.last)
    assert "do-not-show" not in everything(world.last)


@pytest.mark.parametrize(
    ("broken", "why"),
    [
        (hook("session_start", "print('half'); exit(3)"), "exited with 3"),
        (hook("session_start", "import signal; signal.pause()", timeout="0.05s"), "no end within"),
        (hook("session_start", "while True: print('half')"), "printed more than"),
        ({"event": "session_start", "command": ["/no/such/program"]}, "No such file"),
    ],
)
async def test_a_failing_hook_is_logged_and_skipped(world, caplog, broken, why):
    await world.start(hooks=[broken, hook("session_start", "print('whole')")])
    assert await world.say("hi") == ["re: hi"]
    assert world.last.messages[0].text == "[Context from the operator:]\nwhole"
    assert why in caplog.text
