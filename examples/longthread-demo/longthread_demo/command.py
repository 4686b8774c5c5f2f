"""The chat command /roll."""

import random
import re

from bot.plugins import CommandCall, PluginCommand


async def roll(call: CommandCall) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", sides := call.words or "6"):
        return "Say how many sides the die has, as in /roll 20."
    return f"You rolled a {random.randint(1, int(sides))}."


ROLL = PluginCommand("Roll a die", roll, takes_words=True)
