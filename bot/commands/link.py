"""/link and /unlink: joining one person's direct chats."""

from collections.abc import Callable, Iterable
from functools import partial

from bot.commands.base import CommandCall, editing
from bot.texts import links as texts
from runtime.address import CONSOLE
from runtime.chats.chat import Chat
from runtime.chats.links import DirectChat
from runtime.context.authorship import short_name
from runtime.messages import Outbound


@editing
async def link(call: CommandCall, chat: Chat) -> str:
    links, here, now = chat.services.links, _this_chat(call), chat.services.clock.now()
    if call.message.in_group:
        links.void_codes_in(call.words)
        return texts.CODE_IN_GROUP if call.words else texts.DIRECT_ONLY
    if call.message.address.platform == CONSOLE:  # its process does not see the daemon's links
        return texts.NOT_IN_CONSOLE
    if not call.words:
        return texts.code(links.offer(here, now), links.others(chat.id))
    if refusal := links.redeem(here, call.words, now):
        return texts.refused(refusal)
    others = links.others(chat.id)
    for other in others:
        _tell(call, chat, [other], partial(texts.linked, links.others(other.session_id)))
    return texts.linked(others)


@editing
async def unlink(call: CommandCall, chat: Chat) -> str:
    if call.message.in_group:
        return texts.DIRECT_ONLY
    links = chat.services.links
    had_code = links.withdraw_offer(chat.id)
    if not (others := links.leave(chat.id)):
        return texts.CODE_WITHDRAWN if had_code else texts.NOT_LINKED
    _tell(call, chat, others, partial(texts.unlinked, [_this_chat(call)]))
    return texts.unlinked(others)


async def forget_and_unlink(call: CommandCall, chat: Chat) -> None:
    """Erase the chat, and tell those that were linked to it."""
    others = chat.services.links.others(chat.id)
    await chat.forget()
    _tell(call, chat, others, partial(texts.erased, _this_chat(call)))


def _this_chat(call: CommandCall) -> DirectChat:
    message = call.message
    return DirectChat(message.session_id, message.sender, short_name(message.speaker))


def _tell(
    call: CommandCall, chat: Chat, others: Iterable[DirectChat], text: Callable[[], str]
) -> None:
    """In each chat's own language, and in the commit that holds the change."""
    for other in others:
        with call.app.people.in_language_of(other.session_id):
            chat.tell_other_chat(Outbound(other.session_id, text()))
