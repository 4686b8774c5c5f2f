"""Commands that only report, and change nothing."""

from collections.abc import Iterator

from bot import texts
from bot.commands.base import CommandCall
from bot.texts import outages
from bot.texts.forms import moment
from runtime.chats.chat import Chat


async def start(call: CommandCall) -> str:
    return texts.GREETING


async def whoami(call: CommandCall) -> str:
    return texts.whoami(call.message.sender, call.message.session_id)


async def status(call: CommandCall) -> str:
    chat, compactor = await call.session.current_chat(), call.session.compactor
    own = texts.status(chat, compactor.state if compactor else None)
    return "\n".join([own, *_providers(call, chat)])


def _providers(call: CommandCall, chat: Chat) -> Iterator[str]:
    """The chat's own. An admin gets all, and their errors, in a direct chat."""
    if not (health := call.meter.health):
        return
    agent, in_full = chat.setup.agent, call.by_admin and not call.message.in_group
    own = [model.name for model in (agent.model, *agent.fallbacks)]
    for status in map(health.of, call.app.settings.providers if in_full else own):
        yield outages.state(status)
        if in_full and status.error_at:
            yield outages.last_error(status, moment(status.error_at, chat.setup.zone))


async def context(call: CommandCall) -> str:
    chat = await call.session.current_chat()
    if not call.words:
        return "\n".join([texts.breakdown(chat), *map(str, chat.setup.agent.warnings)])
    return texts.whereabouts(call.words, await chat.transcript.locate(call.words), chat)
