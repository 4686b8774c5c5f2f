"""Deciding what becomes of each message from a channel."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot import texts
from bot.auth.access import is_admin, is_allowed, shared_place
from bot.auth.claim import ClaimResult
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.commands import COMMANDS, parse_command
from bot.commands.access import ACTIONS
from bot.config.live import Config, Configured
from bot.config.settings import Settings
from bot.inbox.dispatch import Inbox
from bot.inbox.pairings import BatchPairings
from bot.inbox.throttle import Throttle
from bot.texts import access, bans
from bot.texts.language import speaking
from channels.base import UNKNOWN_KIND, Incoming
from runtime.context.view import quote
from runtime.messages import Inbound, Outbound, Priority

log = logging.getLogger(__name__)

MOST_CHARS = 1_000_000
MOST_WAITING = 1000  # of one person in one chat, for an answer
QUICK_EDIT = 120.0  # seconds

_CLAIM_ANSWERS = {
    ClaimResult.CLAIMED: bans.CLAIMED,
    ClaimResult.WRONG: bans.WRONG_CODE,
    ClaimResult.TOO_MANY: bans.TOO_MANY_GUESSES,
    ClaimResult.IN_GROUP: bans.CLAIM_IN_PRIVATE,
    ClaimResult.CLOSED: bans.NOTHING_TO_CLAIM,
    ClaimResult.ALREADY_ADMIN: bans.ALREADY_ADMIN,
}


class MessageReceiver(Configured):
    """Channels hand it their messages. It checks access and limits, and stores those that pass."""

    def __init__(
        self, settings: Settings | Config, inbox: Inbox, people: People, pairing: PairingRequests
    ) -> None:
        super().__init__(settings)
        self._inbox = inbox
        self._people = people
        self._pairing = pairing
        self._rate = Throttle(self.settings.limits.messages_per_minute)
        self._refusals = Throttle(1)  # so that nobody can make the bot flood a chat
        self._in_order = asyncio.Lock()  # looking up a pairing must not let a later call overtake

    async def receive(self, batch: Sequence[Incoming]) -> None:
        verdicts: list[Inbound | Outbound] = []
        pairings = BatchPairings(self._pairing)
        async with self._in_order:
            unlisted = (each for each in batch if not is_allowed(each, self.settings))
            await pairings.look_up({each.message.sender for each in unlisted})
            for incoming in _link_comments_to_forwards(batch):
                sender = incoming.message.sender
                if self._people.roster.is_banned(sender):
                    log.debug("Ignored %s, who is banned", sender)
                    continue
                if _is_claim(incoming.message.text) and not incoming.message.address.is_local:
                    verdicts += await self._claim(incoming)
                    continue
                await self._people.claims.note_exposure(incoming.message)
                incoming = self._without_claim_code(incoming)
                if is_allowed(incoming, self.settings) or await pairings.is_approved(sender):
                    await self._people.note(incoming)
                    with self._people.in_language_of(incoming.message.session_id):
                        verdicts += self._screen(incoming)
                else:
                    if (message := incoming.message).addressed:  # for the refusal's language
                        await self._people.parents.note(message.session_id, incoming.places)
                    with speaking(self._language_for_stranger(incoming)):
                        verdicts += await self._refuse_stranger(incoming, pairings)
        messages = [verdict for verdict in verdicts if isinstance(verdict, Inbound)]
        refusals = [verdict for verdict in verdicts if isinstance(verdict, Outbound)]
        if verdicts:
            await self._inbox.accept(messages, refusals)

    async def _claim(self, incoming: Incoming) -> list[Inbound | Outbound]:
        """Only the answer is stored, so the code reaches no transcript."""
        message = incoming.message
        result = await self._people.claims.attempt(message, parse_command(message.text)[1])
        if result is ClaimResult.CLAIMED:
            await self._people.note(incoming)
            await self._pairing.withdraw(message.sender)
        with speaking(self._language_for_stranger(incoming)):
            text = str(_CLAIM_ANSWERS[result])
        is_counted = result in (ClaimResult.CLAIMED, ClaimResult.WRONG)  # so these cannot flood
        is_member = is_allowed(incoming, self.settings)
        if is_counted or (is_member and not self._too_fast(message, "claim")):
            return [Outbound(message.session_id, text)]
        return self._refuse(message, text, Priority.ANSWER if is_member else Priority.REFUSAL)

    def _without_claim_code(self, incoming: Incoming) -> Incoming:
        message = self._people.claims.without_code(incoming.message)
        if _is_claim(message.quoted):
            message = replace(message, quoted="/claim")
        return replace(incoming, message=message)

    def _language_for_stranger(self, incoming: Incoming) -> str:
        message = incoming.message
        app_tag = "" if message.in_group else incoming.language
        return self._people.languages.of(message.session_id, app_tag)

    async def _refuse_stranger(
        self, incoming: Incoming, pairings: BatchPairings
    ) -> list[Inbound | Outbound]:
        message = _labelled(incoming)
        if not message.addressed and parse_command(message.text)[0] not in COMMANDS:
            return []
        log.info("Refused %s in %s: not on an allow list", message.sender, message.session_id)
        text = texts.stranger(message.sender, shared_place(incoming))
        if self._people.claims.is_open and not message.in_group:
            text = f"{text} {bans.HOW_TO_CLAIM}"
        refusal = self._refuse(message, text, Priority.REFUSAL)
        channel = self.settings.channels.configured()[message.sender_id.platform]
        if not refusal or message.in_group or not channel.pairing:
            return refusal
        if request := await pairings.open(message):
            await self._people.note(incoming)  # for the language of their welcome
        more = access.your_code(request.code) if request else access.TOO_MANY_ASKING
        return [Outbound(message.session_id, f"{text}\n\n{more}", priority=Priority.REFUSAL)]

    def _screen(self, incoming: Incoming) -> list[Inbound | Outbound]:
        """What goes into the inbox for this message, and what into the outbox."""
        message = _labelled(incoming)
        command, words = parse_command(message.text)
        if command in ACTIONS and (person := dict(incoming.mentions).get(words)):
            message = replace(message, text=f"/{command} {person}")
        for_bot = message.addressed or command in COMMANDS
        answers_all = (
            not for_bot
            and not message.text.startswith("/")
            and incoming.edited_after is None
            and not self.settings.chat(message.session_id).require_mention
        )
        message = replace(message, addressed=for_bot or answers_all)
        # A file that only the replied-to message has does not make this one readable.
        has_files = any(not item.replied_to for item in message.attachments)
        if not incoming.message.text.strip() and not has_files:
            return self._unreadable(message, incoming.attachment) if message.addressed else []
        if incoming.attachment and not command:
            text = texts.with_unread_attachment(message.text, incoming.attachment)
            message = replace(message, text=text)
        if incoming.quoted_attachment and not command:
            note = texts.posted(incoming.quoted_attachment, "")
            message = replace(message, quoted=f"{note}\n{message.quoted}".rstrip())
        if not message.addressed:  # or the replied-to file would be recorded as this sender's
            own = tuple(item for item in message.attachments if not item.replied_to)
            message = replace(message, attachments=own)
        if len(message.text) > MOST_CHARS:
            log.warning("%s: refused a message that is too long", message.session_id)
            return self._refuse(message, texts.too_long(MOST_CHARS)) if message.addressed else []
        if message.addressed and (over_limit := self._over_limit(message, command)):
            return [replace(message, addressed=False), *self._refuse(message, over_limit)]
        return [message]

    def _unreadable(self, message: Inbound, kind: str) -> list[Inbound | Outbound]:
        """Tell the sender each time; but only once a minute for albums and past the rate limit."""
        text = texts.unreadable(kind or UNKNOWN_KIND)
        if message.continued or self._too_fast(message, ""):
            return self._refuse(message, text)
        return [Outbound(message.session_id, text)]

    def _over_limit(self, message: Inbound, command: str) -> str | None:
        """The notice for a sender who is over a limit, whose message is then only kept as context.

        Neither overheard messages nor other people's questions count towards the limits.
        """
        chat, inbox = message.session_id, self._inbox
        queued = command not in COMMANDS or not COMMANDS[command].at_once
        crowded = queued and inbox.waiting(chat) >= MOST_WAITING  # the cheaper count first
        if crowded and inbox.asked(chat, message.sender) >= MOST_WAITING:
            return texts.too_many_waiting(MOST_WAITING)
        return str(texts.SLOW_DOWN) if self._too_fast(message, command) else None

    def _too_fast(self, message: Inbound, command: str) -> bool:
        # /stop is counted apart, so that it still works for someone at the limit.
        account = f"{message.sender} stop" if command == "stop" else message.sender
        if message.continued and not command:  # parts with one date are one turn, and count once
            message = replace(message, key=message.session_id)
        exempt = is_admin(message.sender, self.settings)
        return not exempt and not self._rate.admits(account, message)

    def _refuse(
        self, message: Inbound, text: str, priority: Priority = Priority.ANSWER
    ) -> list[Inbound | Outbound]:
        is_first = self._refusals.admits(f"{message.sender} {message.session_id} {text}", message)
        return [Outbound(message.session_id, text, priority=priority)] if is_first else []


def _is_claim(text: str) -> bool:
    return "/claim" in text[:100].lower() and parse_command(text)[0] == "claim"


def _link_comments_to_forwards(batch: Sequence[Incoming]) -> Iterator[Incoming]:
    """Telegram sends a comment just ahead of the forwards that it is about, and marks no link."""
    forwards = {
        (each.message.session_id, each.message.sender, each.message.at - lead)
        for each in batch
        if each.forwarded_from
        for lead in (0, 1)  # Telegram's dates are whole seconds
    }
    for each in batch:
        message = each.message
        tied = (message.session_id, message.sender, message.at) in forwards
        yield replace(each, message=replace(message, continued=True)) if tied else each


def _labelled(incoming: Incoming) -> Inbound:
    """Mark a forward or an edit as such in its text, which also keeps it from being a command.

    A quick edit corrects a question, so it is answered. A later edit is only kept as context.
    """
    message = replace(incoming.message, places=incoming.places, roles=incoming.roles)
    if incoming.forwarded_from:
        text = texts.forwarded(incoming.forwarded_from, quote(message.text))
        return replace(message, text=text, continued=True)
    if incoming.edited_after is not None:
        answered = incoming.edited_after <= QUICK_EDIT and not parse_command(message.text)[0]
        text = texts.edited(message.text)
        return replace(message, text=text, addressed=message.addressed and answered)
    return message
