"""The door: decides what becomes of each message from a channel."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from bot import texts
from bot.access import is_admin, is_allowed
from bot.commands import COMMANDS, parse_command
from bot.config.settings import Settings
from bot.dispatch import Dispatcher
from bot.throttle import Throttle
from channels.base import Incoming
from runtime.messages import Inbound, Outbound

log = logging.getLogger(__name__)

MOST_CHARS = 1_000_000
MOST_WAITING = 1000  # per chat


class Reception:
    def __init__(self, settings: Settings, dispatcher: Dispatcher) -> None:
        self._settings = settings
        self._dispatcher = dispatcher
        self._rate = Throttle(settings.limits.messages_per_minute)
        self._refusals = Throttle(1)  # so that nobody can make the bot flood a chat

    async def receive(self, batch: Sequence[Incoming]) -> None:
        verdicts = [verdict for incoming in batch for verdict in self._judge(incoming)]
        messages = [verdict for verdict in verdicts if isinstance(verdict, Inbound)]
        refusals = [verdict for verdict in verdicts if isinstance(verdict, Outbound)]
        if verdicts:
            await self._dispatcher.accept(messages, refusals)

    def _judge(self, incoming: Incoming) -> list[Inbound | Outbound]:
        """What goes into the inbox for this message, and what into the outbox."""
        message = incoming.message
        command, _ = parse_command(message.text)
        called = message.addressed or command in COMMANDS
        if not is_allowed(incoming, self._settings):
            if not called:
                return []
            log.info("Refused %s in %s: not on an allow list", message.sender, message.session_id)
            group = incoming.places[0] if message.in_group else None
            return self._refuse(message, texts.stranger(message.sender, group))
        if not message.text.strip() and not message.attachments:
            unread = called and incoming.attachment
            return self._refuse(message, texts.unreadable(incoming.attachment)) if unread else []
        if incoming.attachment and not command:
            text = texts.with_unread_attachment(message.text, incoming.attachment)
            message = replace(message, text=text)
        answers_all = (
            not message.text.startswith("/")
            and not self._settings.chat(message.session_id).require_mention
        )
        message = replace(message, addressed=called or answers_all)
        if excess := self._excess(message, command):
            log.warning("%s: refused a message: %s", message.session_id, excess)
            return self._refuse(message, excess) if message.addressed else []
        if message.addressed and self._too_fast(message, command):
            return [replace(message, addressed=False), *self._refuse(message, texts.SLOW_DOWN)]
        return [message]

    def _excess(self, message: Inbound, command: str) -> str | None:
        if len(message.text) > MOST_CHARS:
            return texts.too_long(MOST_CHARS)
        queued = command not in COMMANDS or not COMMANDS[command].at_once
        if queued and self._dispatcher.waiting(message.session_id) >= MOST_WAITING:
            return texts.too_many_waiting(MOST_WAITING)
        return None

    def _too_fast(self, message: Inbound, command: str) -> bool:
        # /stop is counted apart, so that it still works for someone at the limit.
        account = f"{message.sender} stop" if command == "stop" else message.sender
        exempt = is_admin(message.sender, self._settings)
        return not exempt and not self._rate.admits(account, message)

    def _refuse(self, message: Inbound, text: str) -> list[Inbound | Outbound]:
        news = self._refusals.admits(f"{message.sender} {message.session_id} {text}", message)
        return [Outbound(message.session_id, text)] if news else []
