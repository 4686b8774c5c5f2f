"""Sending a provider what a turn really sends: the agent's prompt and tools, and a tool round."""

from runtime.agents.agent import Agent
from runtime.agents.recovery import Recovery
from runtime.context.history import MessageHistory
from runtime.messages import ToolCall
from runtime.providers.base import Completion, Fault, ProviderError, Request
from runtime.store.ledger import Payer, Purpose

CHAT = "check"
_HARMLESS = "list_files"


async def send_trial_turn(agent: Agent) -> None:
    """No tool is run. The simplifications that the server demands end up in `model.quirks`."""
    recovery = Recovery(agent.model, Payer(CHAT, Purpose.JOB), probe_at_once=True)
    history, names = MessageHistory(agent.system_prompt), [s.name for s in agent.tools.specs]
    request = Request(history, agent.output_tokens, agent.tools.specs)

    async def ask() -> Completion:
        try:
            return (await recovery.complete(request)).completion
        except ProviderError as error:
            if error.fault is not Fault.EMPTY:
                raise
            return Completion("")

    if not names:
        history.add_user("Say OK, and nothing else.")
        await ask()
        return
    tool = _HARMLESS if _HARMLESS in names else names[0]
    history.add_user(f"This is a test. Call {tool} once. Then say OK, and nothing else.")
    answer = await ask()
    if not answer.tool_calls:  # make one up: a server must also accept another model's call
        answer = Completion("", (ToolCall("call_of_the_check", tool, "{}"),))
    history.add_assistant(answer.text, answer.tool_calls, reasoning=answer.reasoning)
    for call in answer.tool_calls:
        history.add_tool_result(call, "Done. Now say OK.")
    await ask()
