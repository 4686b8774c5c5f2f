"""Both history paths in one daemon, at length."""

import asyncio
import logging
import random

from runtime.context.view import BREADCRUMB
from tests.fakes.model import Answer
from tests.fakes.waiting import until
from tests.world import ADMIN, MEMBER, everything, wants_summary

TURNS = 300
JOB = {"name": "digest", "every": "1h", "prompt": "JOB", "agent": "terse"}


class Script:
    """Holds every summary until three more turns were answered. Had a turn to wait for a
    summary, neither would ever finish."""

    def __init__(self):
        self.random = random.Random(7)
        self.answered = 0
        self.job_requests = []
        self.progress = asyncio.Condition()

    async def __call__(self, seen):
        if seen.system == "job":
            self.job_requests.append(seen)
            return self._job_step(len(self.job_requests) % 5)
        if wants_summary(seen):
            due = min(TURNS, self.answered + 3)
            async with self.progress:
                await self.progress.wait_for(lambda: self.answered >= due)
            return "What happened so far. " * 20
        if self.random.random() < 0.45 and seen.tools_allowed:
            return Answer(calls=[self._call() for _ in range(self.random.randint(1, 3))])
        return "An answer. " * self.random.randint(1, 80)

    def _job_step(self, step):
        return Answer(calls=[("list_files", {"path": f"step{step}"})]) if step else "the digest"

    def _call(self):
        path = f"{self.random.randrange(4)}.txt"
        if self.random.random() < 0.3:
            return "write_file", {"path": path, "content": "data " * self.random.randint(1, 2500)}
        return "read_file", {"path": path}

    async def count(self):
        async with self.progress:
            self.answered += 1
            self.progress.notify_all()


async def test_300_turns_with_tools_under_a_32k_window_beside_a_job_with_a_cap_of_4(
    any_world, caplog
):
    caplog.set_level(logging.INFO, "runtime.agents.one_shot")
    world = any_world
    world.model.window = 32_000
    world.model.respond = script = Script()
    world.telegram.open_chat(MEMBER)
    await world.start(
        agents={"terse": {"runtime_profile": "four", "system_prompt": "job"}},
        runtime_profiles={"four": {"max_history_messages": 4}},
        jobs=[JOB | {"deliver_to": f"telegram:{MEMBER}"}],
    )
    for turn in range(TURNS):
        assert (await world.ask(f"Question {turn}. " + "words " * 40)).startswith("An answer.")
        await script.count()
        world.clock.advance(60)
    await until(lambda: world.telegram.texts(MEMBER))
    await world.daemon.settled()

    assert world.model.refused == world.telegram.refused == []
    compactions = world.events("compact_completed")
    assert len(compactions) >= 20
    assert world.events("compact_failed") == []
    assert sum(notice.startswith("🧹") for notice in world.notices) == len(compactions)
    for seen in world.model.requests:
        assert everything(seen).count("[history_summary]") <= 1
        assert everything(seen).count(BREADCRUMB.text) <= 1

    first_run = script.job_requests[:5]
    assert [len(seen.messages) for seen in first_run] == [1, 3, 3, 3, 3]
    for step, seen in enumerate(first_run[1:], 1):
        prompt, call, result = seen.messages
        assert prompt.text.endswith("JOB")
        assert (call.calls[0].arguments["path"], result.role) == (f"step{step}", "tool")
    assert "job:digest: history cut to the message cap of 4: dropped 2 messages" in caplog.text
    assert set(world.telegram.texts(MEMBER)) == {"the digest"}
    assert world.rows("SELECT DISTINCT session_id FROM events") == [(f"telegram:{ADMIN}",)]
