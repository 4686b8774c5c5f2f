"""/jobs and /tz."""

from bot.commands.base import Call


async def jobs(call: Call) -> str:
    raise NotImplementedError


async def tz(call: Call) -> str:
    raise NotImplementedError
