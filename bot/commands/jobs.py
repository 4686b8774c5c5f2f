"""/jobs, /snooze and /tz."""

import asyncio
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from bot.commands.base import CommandCall
from bot.jobs import snooze as snoozing
from bot.jobs.registry import CHANGES, JobRefused
from bot.jobs.zones import plain, zone_key, zone_names
from bot.texts import jobs as texts
from runtime.chats.chat import Chat
from runtime.store.base import retry_until_stored


async def jobs(call: CommandCall) -> str:
    message, registry = call.message, call.app.job_registry
    caller = call.app.people.caller(message.session_id, message.sender, message.in_group)
    match call.words.split():
        case []:
            return await registry.listing(caller)
        case [action] if action.lower() == "list":
            return await registry.listing(caller)
        case [action, name] if action.lower() in CHANGES:
            try:
                return await registry.change(caller, action.lower(), name, anywhere=True)
            except JobRefused as refusal:
                return str(refusal)
    return str(texts.USAGE)


async def snooze(call: CommandCall) -> str:
    message, app = call.message, call.app
    caller = app.people.caller(message.session_id, message.sender, message.in_group)
    try:
        return await snoozing.snooze(
            app.job_registry, app.services.store.jobs, caller, call.words, message.quoted
        )
    except JobRefused as refusal:
        return str(refusal)


async def tz(call: CommandCall) -> str:
    message, people, clock = call.message, call.app.people, call.app.clock
    if not call.words:
        return texts.your_zone(people.zone_of(message.sender, message.session_id), clock.now())
    names = await asyncio.to_thread(zone_names)
    if not (key := zone_key(call.words, names)):
        close = get_close_matches(plain(call.words[:100]), names, 1, 0.8)
        return texts.unknown_zone(call.words, texts.nearest_zone(close[0].title()) if close else "")
    await retry_until_stored(lambda: people.set_zone(message.sender, ZoneInfo(key)), clock)
    await call.session.edit(_unchanged, done=None)  # an edit renews the loaded chat's setup
    return texts.zone_set(ZoneInfo(key), clock.now())


async def _unchanged(_: Chat) -> str:
    return ""
