"""Commands that only report, and change nothing."""

from bot import texts
from bot.commands.base import CommandCall


async def start(call: CommandCall) -> str:
    return texts.GREETING


async def whoami(call: CommandCall) -> str:
    return texts.whoami(call.message.sender, call.message.session_id)


async def status(call: CommandCall) -> str:
    chat, compactor = await call.session.chat(), call.session.compactor
    return texts.status(chat, compactor.state if compactor else None)


async def context(call: CommandCall) -> str:
    chat = await call.session.chat()
    if not call.words:
        return "\n".join([texts.breakdown(chat), *map(str, chat.setup.agent.warnings)])
    return texts.whereabouts(call.words, await chat.transcript.locate(call.words), chat)
