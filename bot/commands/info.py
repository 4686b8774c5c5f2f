"""Commands that only tell."""

from bot import texts
from bot.commands.base import Call


async def start(call: Call) -> None:
    await call.reply(texts.GREETING)


async def whoami(call: Call) -> None:
    await call.reply(texts.whoami(call.message.sender, call.message.session_id))


async def status(call: Call) -> None:
    await call.reply(texts.status(await call.session.status()))
