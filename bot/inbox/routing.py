"""What becomes of a message that is addressed to the bot: a turn, or a command."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

from bot import texts
from bot.auth.access import is_admin, is_allowed
from bot.commands import COMMANDS, control, parse_command
from bot.commands.base import CommandCall, worded
from bot.inbox.outage import PostponedMessage
from channels.base import Incoming
from runtime.address import JOB
from runtime.chats.chat import Chat
from runtime.chats.session import Session
from runtime.chats.turn import is_begun
from runtime.errors import Unreadable
from runtime.messages import Inbound, Outbound
from runtime.store.base import retry_until_stored

if TYPE_CHECKING:
    from bot.app.app import App

log = logging.getLogger(__name__)


class Router:
    """Runs each addressed message as a turn or a command. The inbox's workers call it."""

    def __init__(self, app: Callable[[], "App"]) -> None:
        """`app` is a getter, since the router is built before the `App` that it is a part of."""
        self._app = app

    def in_language_of(self, session_id: str) -> AbstractContextManager[None]:
        return self._app().people.in_language_of(session_id)

    async def route(self, message: Inbound, session: Session) -> None:
        app, (name, words) = self._app(), parse_command(message.text)
        by_admin = is_admin(message.sender, app.settings)
        call = CommandCall(message, words, by_admin, session, app.meter, app)
        if not await self.admits(message):
            # A turn that a restart had cut off must not go on with the next message.
            await session.leave_out(message, done=True)
        elif not name:
            with call.turn() as draft:
                await session.answer(message, draft, self._open_attachments, may_wait=call.may_wait)
        elif reply := await _run_command(name, call):
            await app.outbox.reply(message, worded(reply))
        if chat := session.loaded:
            app.people.languages.follow(chat.id, chat.state.language)

    async def admits(self, message: Inbound) -> bool:
        """Whether its sender may still write there, by the lists and pairings as they are now."""
        app, sender = self._app(), message.sender
        if app.people.roster.is_banned(sender):
            log.info("%s: dropped %s: %s is banned", message.session_id, message.key, sender)
            return False
        incoming = Incoming(message, message.places, message.roles)
        if message.sender_id.platform == JOB or is_allowed(incoming, app.settings):
            return True
        if message.places:
            check = partial(app.pairing.is_approved, sender)
        else:  # stored by a release that did not keep `places`
            caller = app.people.caller(message.session_id, sender, message.in_group)
            check = partial(app.people.still_allowed, caller)
        if not (admitted := await retry_until_stored(check, app.clock)):
            log.info(
                "%s: dropped %s: %s is no longer allowed", message.session_id, message.key, sender
            )
        return admitted

    async def _open_attachments(self, message: Inbound, chat: Chat) -> Inbound:
        if not await self.admits(message):  # checked again after the wait for a turn slot
            raise Unreadable("")
        with self.in_language_of(chat.id):
            return await self._app().attachments.prepare(message, chat)


async def _run_command(name: str, call: CommandCall) -> str | Outbound | None:
    """The reply, or None if the command has posted it."""
    postponed = call.app.inbox.postponed.waiting(call.session.id)
    if postponed and name == "stop":
        return await _stop_postponed(postponed, call)
    if postponed and name == "retry":
        await call.session.edit(partial(_retry_postponed, postponed, call), done=call.message)
        return None
    if not (command := COMMANDS.get(name)):
        return texts.unknown_command(name)
    if command.shared and not call.may_act_for_all:
        return texts.admins_only(name, call.message.sender)
    if name != "stop":
        await call.app.services.note_attempt(call.message)
    return await command.run(call)


def _may_decide(postponed: PostponedMessage, call: CommandCall) -> bool:
    return call.may_act_for_all or postponed.message.sender == call.message.sender


async def _stop_postponed(postponed: PostponedMessage, call: CommandCall) -> str:
    if not _may_decide(postponed, call):
        return texts.NOT_YOURS_TO_STOP
    call.app.inbox.postponed.stop(postponed)
    await control.stop(call)
    return texts.STOPPED


async def _retry_postponed(postponed: PostponedMessage, call: CommandCall, chat: Chat) -> str:
    """Have the postponed message tried next, as if it were new. /retry starts no turn itself."""
    if not _may_decide(postponed, call):
        return texts.admins_only("retry", call.message.sender)
    if not is_begun(chat, postponed.message):
        return str(texts.NOTHING_TO_RETRY)
    postponed.postponed.at_least_until = 0
    chat.end_postponement()
    return ""
