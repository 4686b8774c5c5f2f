"""Commands that only tell."""

from bot import texts
from bot.commands.base import Call


async def start(call: Call) -> str:
    return texts.GREETING


async def whoami(call: Call) -> str:
    return texts.whoami(call.message.sender, call.message.session_id)


async def status(call: Call) -> str:
    chat, compactor = await call.session.chat(), call.session.compactor
    return texts.status(chat, compactor.state if compactor else None)


async def context(call: Call) -> str:
    chat = await call.session.chat()
    if not call.words:
        return "\n".join([texts.breakdown(chat), *chat.setup.agent.warnings])
    return texts.whereabouts(call.words, await chat.transcript.locate(call.words), chat)
