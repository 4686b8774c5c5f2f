"""Whether the model's first answer to a request is the right call, or rightly none.

No tool runs. The prompt was tuned on other requests; keep these out of any tuning.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC
from pathlib import Path

from benchmarks.real_servers.servers import Keys
from bot.jobs.tool import job_tools
from runtime.agents.prompt import system_prompt
from runtime.context.history import MessageHistory
from runtime.context.preamble import stamp
from runtime.messages import ToolCall
from runtime.providers import build_provider
from runtime.providers.base import Completion, Fault, Provider, ProviderError, Request
from runtime.providers.settings import ProviderSettings
from runtime.tools import default_tools
from runtime.tools.settings import ToolAccess

STAMP = stamp(1_806_000_000, "Maria", UTC)
MOST_TOKENS = 64


@dataclass(frozen=True, slots=True)
class Case:
    said: str
    words: str = "."  # a pattern for a plain answer
    tool: str = ""
    arguments: dict[str, str] = field(default_factory=dict)  # patterns; no other may be given

    def is_met_by(self, answer: Completion) -> bool:
        if not self.tool:
            return not answer.tool_calls and bool(re.search(self.words, answer.text, re.I))
        if [call.name for call in answer.tool_calls] != [self.tool]:
            return False
        try:
            given = json.loads(answer.tool_calls[0].arguments)
            given = {name: str(value) for name, value in given.items() if value and value != "."}
        except (ValueError, AttributeError):
            return False
        return given.keys() == self.arguments.keys() and all(
            re.search(pattern, given[name], re.I) for name, pattern in self.arguments.items()
        )


def _call(said: str, tool: str, **arguments: str) -> Case:
    return Case(said, tool=tool, arguments=arguments)


IN_A_NEW_CHAT = (
    Case("hey there"),
    Case("Hola, ¿qué tal?"),
    Case("What is 12 times 12?", "144"),
    Case("Which planet is the largest?", "Jupiter"),
    Case("I had a rough day at work"),
    _call(
        "ping me in 45 minutes about the laundry",
        "schedule",
        action="add",
        delay="^45 ?m",
        prompt="laundry",
    ),
    _call(
        "Set a reminder for 16:00: dentist", "schedule", action="add", at="^16:00", prompt="dentist"
    ),
    _call("Show me recipe.md", "read_file", path=r"^recipe\.md"),
    _call("Please remember my birthday is 3 May", "remember", note="May"),
    _call("Which files do I have?", "list_files"),
)
AFTER_A_CALL = (
    Case("cheers"),
    Case("How do you say cat in French?", "chat"),
    Case("Who painted the Mona Lisa?", "Vinci"),
    Case("Tell me a joke"),
    Case("We are moving to Leeds next month."),
    _call(
        "Also remind me in 2 days to pay rent",
        "schedule",
        action="add",
        delay="^(2 ?d|48 ?h)",
        prompt="rent",
    ),
    _call(
        "Every day at 8, remind me to take my pills",
        "schedule",
        action="add",
        cron=r"^0 8 \* \* \*",
        prompt="pills",
    ),
    _call(
        "Create ideas.txt with the text: learn piano",
        "write_file",
        path=r"^ideas\.txt",
        content="piano",
    ),
    _call("What's on https://example.net/menu ?", "web_fetch", url=r"example\.net/menu"),
    _call("Cancel reminder #1", "schedule", action="delete", id="1"),
)


def _history(case: Case) -> MessageHistory:
    history = MessageHistory(system_prompt(None, {}, compact=True))
    if case in AFTER_A_CALL:
        order = {"action": "add", "delay": "1h", "prompt": "Remind Maria to feed the fish"}
        call = ToolCall("call_1", "schedule", json.dumps(order))
        history.add_user("Remind me in an hour to feed the fish", preamble=STAMP)
        history.add_assistant("", [call])
        history.add_tool_result(call, "Scheduled as #1. It runs once: 08:20 (UTC).")
        history.add_assistant("I will remind you at 08:20.")
    history.add_user(case.said, preamble=STAMP)
    return history


async def _ask(provider: Provider, request: Request) -> Completion:
    """A second try, as the daemon would make: llama-server drops reused connections."""
    try:
        return await provider.complete(request)
    except ProviderError as error:
        if error.fault is not Fault.UNAVAILABLE:
            raise
        return await provider.complete(request)


async def score_first_answers(keys: Keys, folder: Path) -> None:
    provider = build_provider("main", ProviderSettings.model_validate(keys), folder)
    asked, right = Counter[str](), Counter[str]()
    try:
        specs = default_tools().for_agent(job_tools(None), ToolAccess()).specs
        tools = specs if (await provider.start()).supports_tools else ()
        for case in (*IN_A_NEW_CHAT, *AFTER_A_CALL):
            try:
                answer = await _ask(provider, Request(_history(case), MOST_TOKENS, tools))
            except ProviderError as error:
                met, shown = False, str(error)
            else:
                calls = (f"{call.name} {call.arguments}" for call in answer.tool_calls)
                met, shown = case.is_met_by(answer), " ".join([*answer.text.split(), *calls])
            kind = "need a tool" if case.tool else "need none"
            asked[kind] += 1
            right[kind] += met
            print(f"{'ok   ' if met else 'wrong'} {case.said} -> {shown}", flush=True)
    finally:
        await provider.close()
    for kind, number in asked.items():
        print(f"Right for {right[kind]} of {number} requests that {kind}")
