"""The context rules under any mix of messages, tools, stops, summaries, rewinds and restarts."""

import asyncio
import sqlite3
import tempfile
from contextlib import AsyncExitStack, closing
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from runtime.context.limits import total
from runtime.messages import Kind
from runtime.tools import default_tools
from runtime.tools.settings import ToolAccess
from tests.fakes.anthropic_api import FakeAnthropic
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.responses_api import FakeResponses
from tests.fakes.waiting import until
from tests.runtime.harness import SESSION, Harness, provider_for
from tests.world import wants_summary

FORMATS = (FakeAnthropic, FakeOpenAI, FakeResponses)
IN_TURNS = (Kind.USER, Kind.ASSISTANT, Kind.TOOL_RESULT)
REPLACEMENTS = ("rewind_triggered", "session_reset")
VIEW_EVENTS = {
    *("history_trimmed", "microcompact_boundary", "context_pruned", "compact_boundary"),
    *(*REPLACEMENTS, "pins_changed"),
}
COMMANDS = (
    *("/undo", "/retry", "/new", "/checkpoint", "/rewind", "/compact", "/summary undo"),
    *("/pin keep this", "/unpin 1", "/stop", "/context words"),
)

profiles = st.fixed_dictionaries(
    {
        "max_history_messages": st.integers(0, 24),
        "max_context_tokens": st.integers(700, 8000),
        "max_tool_iterations": st.integers(1, 4),
        "trim_headroom": st.sampled_from([0, 0.25]),
        "compaction": st.fixed_dictionaries(
            {"strategy": st.sampled_from(["model", "rules"]), "recent_keep": st.integers(0, 6)}
        ),
    }
)
calls = st.sampled_from(
    [
        ("write_file", {"path": "f", "content": "data " * 200}),
        ("read_file", {"path": "big"}),
        ("search_history", {"query": "words"}),
        ("no_such_tool", "{broken"),
    ]
)
# They fit every budget, so no request declares other tools than the one before it.
FEW_TOOLS = ToolAccess(allow=["write_file", "read_file", "search_history"])
rounds = st.lists(st.lists(calls, min_size=1, max_size=3), max_size=3)
texts = st.sampled_from(["hi", "[Tool results]", "[history_summary]", "which words? " * 80])


class EveryFormat:
    """Sends each request in every wire format. The first one's answer counts."""

    def __init__(self, first, others):
        self.providers = [first, *others]
        self.requests = []

    async def complete(self, request):
        first, *others = self.providers
        messages = request.history.to_model_messages()
        if not (request.instruction and request.instruction.text.startswith("Write a summary")):
            self.requests.append(messages)
        for other in others:
            await other.complete(request)
        return await first.complete(request)


class Chat(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.runner = asyncio.Runner()
        self.run = self.runner.run
        self.stack = AsyncExitStack()
        self.script, self.summaries, self.hung = [], "good", False
        self.summary_released = asyncio.Event()
        self.transcript, self.previous, self.events_seen, self.view_events = [], [], 0, 0

    @initialize(formats=st.permutations(FORMATS), profile=profiles)
    def start(self, formats, profile):
        self.profile = profile
        self.run(self._start(formats))

    async def _start(self, formats):
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "console%3Atest").mkdir()
        (folder / "console%3Atest" / "big").write_text("line of text\n" * 700)
        self.fakes = [
            await self.stack.enter_async_context(fake(200_000, lambda seen: "ok"))
            for fake in (*formats, FakeOpenAI)
        ]
        self.fakes[0].respond = self._respond
        providers = [provider_for(fake, f"p{n}") for n, fake in enumerate(self.fakes[:-1])]
        providers.append(provider_for(self.fakes[-1], "prompted", tool_mode="prompt"))
        for provider in providers:
            self.stack.push_async_callback(provider.close)
        self.model = EveryFormat(providers[0], providers[1:])
        self.chat = Harness(folder, self.model, default_tools().for_agent([], FEW_TOOLS))
        await self.chat.start(**self.profile)
        self.stack.push_async_callback(lambda: self.chat.stop())

    async def _respond(self, seen):
        if wants_summary(seen):
            if self.summaries == "held":
                await self.summary_released.wait()
            return "" if self.summaries == "failing" else "A summary."
        step = self.script.pop(0) if self.script and seen.tools_allowed else None
        if step == "hang":
            self.hung = True
            await asyncio.Event().wait()
        return Answer(calls=step, reasoning="hm") if step else Answer("Fine.", reasoning="hm")

    async def _settle(self):
        await self.chat.dispatcher.idle()
        if self.summaries != "held":
            await self.chat.sessions.settle()
        self.script = []

    async def _restart(self):
        await self.chat.stop()
        await self.chat.start(**self.profile)

    @rule(text=texts, script=rounds, times=st.integers(1, 3))
    def messages(self, text, script, times):
        for _ in range(times):
            self.script = list(script)
            self.run(self.chat.post(text))
            self.run(self._settle())

    @rule(text=texts)
    def overheard(self, text):
        self.run(self.chat.say(text, addressed=False))

    @rule(command=st.sampled_from(COMMANDS))
    def command(self, command):
        self.run(self.chat.post(command))
        self.run(self._settle())

    @rule(script=rounds, by_restart=st.booleans())
    def interrupted_turn(self, script, by_restart):
        self.script, self.hung = [*script[: self.profile["max_tool_iterations"] - 1], "hang"], False
        self.run(self.chat.post("slow"))
        self.run(until(lambda: self.hung))
        if by_restart:  # the request that hangs leaves no trace, as it gets no answer
            self.model.requests.pop()
        self.run(self._restart() if by_restart else self.chat.post("/stop"))
        self.run(self._settle())

    @rule(mood=st.sampled_from(["good", "failing", "held"]), idle=st.sampled_from([0, 4000]))
    def summaries_become(self, mood, idle):
        self.summaries = mood
        self.summary_released.set()
        self.summary_released = asyncio.Event()
        self.chat.clock.advance(idle)
        self.run(self._settle())

    @rule(command=st.sampled_from(COMMANDS))
    def command_during_a_summary(self, command):
        self.summaries_become("held", 0)
        self.command("/compact")
        self.command(command)
        self.summaries_become("good", 0)

    @rule(profile=st.none() | profiles)
    def restart(self, profile):
        self.profile = profile or self.profile
        self.run(self._restart())

    def _rows(self, query):
        with closing(sqlite3.connect(self.chat.folder / "test.db")) as db:
            return db.execute(query).fetchall()

    @invariant()
    def every_request_is_valid_and_nothing_goes_wrong(self):
        assert [fake.refused for fake in self.fakes] == [[]] * len(self.fakes)
        assert not [reply for reply in self.chat.replies if "my log" in reply]

    @invariant()
    def the_transcript_only_grows(self):
        rows = self._rows("SELECT * FROM transcript ORDER BY id")
        assert rows[: len(self.transcript)] == self.transcript
        assert [row[1] for row in rows] == list(range(1, len(rows) + 1))
        self.transcript = rows

    @invariant()
    def requests_follow_the_rules(self):
        events = [kind for (kind,) in self._rows("SELECT type FROM events ORDER BY id")]
        self.view_events += sum(kind in VIEW_EVENTS for kind in events[self.events_seen :])
        self.events_seen = len(events)
        stored = self._rows(
            "SELECT id, trace_id FROM transcript WHERE kind != 'rewind' ORDER BY id"
        )
        requests, self.model.requests = self.model.requests, []
        for messages in requests:
            kinds = [message.kind for message in messages]
            assert kinds.count(Kind.SUMMARY) <= 1
            assert kinds.count(Kind.BREADCRUMB) <= 1
            kept = [message for message in messages if message.id and message.kind in IN_TURNS]
            if kinds.count(Kind.USER) > 1:
                assert len(kept) <= self.profile["max_history_messages"]
                assert total(messages) <= self.profile["max_context_tokens"]
            turn = messages[len(kinds) - kinds[::-1].index(Kind.USER) - 1 :]
            whole = [n for n, trace in stored if trace == turn[0].trace_id and n <= turn[-1].id]
            assert [message.id for message in turn] == whole
            sent = [(m.role, m.content, m.tool_calls, m.reasoning) for m in messages]
            if sent[: len(self.previous)] != self.previous:
                assert self.view_events, "the prefix changed with no event"
                self.view_events -= 1
            self.previous = sent
        if requests:
            # What came after the last request may still explain the next one.
            last_turn = len(events) - events[::-1].index("turn_finished")
            self.view_events = sum(kind in VIEW_EVENTS for kind in events[last_turn:])

    @invariant()
    def the_store_rebuilds_the_view_and_no_turn_goes_unaccounted_for(self):
        async def views():
            with self.chat.sessions.use(SESSION) as session:
                chat, stored = await session.chat(), await self.chat.store.load(SESSION)
                return (chat.view, list(chat.waiting)), (stored.view, list(stored.waiting))

        (view, waiting), stored = self.run(views())
        assert (view, waiting) == stored
        record, kinds = view.record, [message.kind for message in view.messages]
        asked = [n for (n,) in self._rows("SELECT id FROM transcript WHERE kind = 'user'")]
        live = {n for n in asked if n > record.reset_at and not record.hides(n)}
        gone = live - {entry.id for entry in view.entries}
        summarised = {n for n in gone if n <= record.summarised_through}
        assert bool(summarised) == (Kind.SUMMARY in kinds)
        assert bool(gone - summarised) == (Kind.BREADCRUMB in kinds)

    @invariant()
    def no_summary_outlives_a_change_of_view(self):
        started = False
        for (kind,) in self._rows("SELECT type FROM events ORDER BY id"):
            assert started or kind != "compact_completed"
            started = kind == "compact_started" or (started and kind not in REPLACEMENTS)

    def teardown(self):
        self.run(self.stack.aclose())
        self.runner.close()


TestChat = Chat.TestCase
TestChat.settings = settings(max_examples=30, stateful_step_count=25)
