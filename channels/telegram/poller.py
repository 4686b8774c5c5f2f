"""The poll loop. It confirms updates only once they are stored, unlike the library's loop."""

import logging
from typing import Any

from telegram import Bot
from telegram.error import Conflict, InvalidToken, TelegramError

from channels.base import UNSTORED, Receive
from channels.telegram.request import TOKEN_REJECTED, retry_after
from channels.telegram.updates import WANTED, UpdateReceiver, is_numbered
from channels.telegram.webhook import remove_if_ours
from runtime.errors import StartError
from runtime.store.base import Store, StoreError
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)

_LONG_POLL = 30
# A second poller makes Telegram answer 409, but our polls get through while that poller pauses. So
# it counts as gone only after this many seconds of polling with no 409.
RIVAL_GONE_AFTER = 90
_SECOND_POLLER = "a second poller is using this bot's token (409); stop it, or give it another bot"
_WEBHOOK = "a webhook is set for this bot (409); remove it with the Bot API's deleteWebhook"


class Poller:
    """Fetches updates by long polling and hands them to `UpdateReceiver`."""

    def __init__(
        self,
        bot: Bot,
        clock: Clock,
        updates: UpdateReceiver | None = None,
        store: Store | None = None,
    ) -> None:
        self._failure: str | None = "not connected yet"
        self._second_poller_seen = False  # since the last poll that got through
        self._conflict_until = 0.0
        self._clock = clock
        self._bot = bot
        self._backoff = Backoff(clock)
        self._updates = updates or UpdateReceiver(bot, clock)
        self._store = store
        self._offset: int | None = None

    @property
    def problem(self) -> str | None:
        in_conflict = 0 < self._conflict_until - self._clock.now() <= RIVAL_GONE_AFTER
        return self._failure or (_SECOND_POLLER if in_conflict else None)

    async def run(self, receive: Receive) -> None:
        try:
            while True:
                await self._step(receive)
        except InvalidToken:
            raise StartError(TOKEN_REJECTED) from None
        finally:
            self._failure = "stopped"

    async def _step(self, receive: Receive) -> None:
        try:
            await self._poll_past_own_webhook(receive)
        except InvalidToken:
            raise
        except TelegramError as error:
            self._failure = _explain(error)
            self._second_poller_seen |= self._failure == _SECOND_POLLER
            log.warning("Telegram: %s", self.problem)
            await self._backoff.pause(retry_after(error))
        except StoreError as error:
            self._failure = UNSTORED
            log.error("Telegram keeps new messages until they can be stored: %s", error)
            await self._backoff.pause()

    async def _poll_past_own_webhook(self, receive: Receive) -> None:
        try:
            await self._poll(receive)
        except Conflict as error:
            if _explain(error) != _WEBHOOK or not self._store:
                raise
            if not await remove_if_ours(self._bot, self._store):
                raise

    async def _poll(self, receive: Receive) -> None:
        me = await self._updates.log_in()
        # After a failure, poll without waiting, to learn at once whether the connection is back.
        seconds = 0 if self._failure else _LONG_POLL
        updates = await self._fetch(seconds)
        if updates:
            await self._updates.take(updates, receive)
        if self._second_poller_seen:
            self._conflict_until = self._clock.now() + RIVAL_GONE_AFTER
        elif self._failure:
            log.info("Telegram: connected as %s", me.name)
        self._failure, self._second_poller_seen = None, False
        # An offset is dropped once Telegram has seen it, because update ids may restart below it.
        self._offset = updates[-1]["update_id"] + 1 if updates else None
        if seconds and not self.problem:  # a short poll proves too little
            self._backoff.reset()

    async def _fetch(self, seconds: int) -> list[dict[str, Any]]:
        # Raw, because `get_updates` fails a whole batch for one update it cannot parse. This
        # spelling goes out as getUpdates without the library's warning to use that method.
        updates = await self._bot.do_api_request(
            "get_Updates",
            {"offset": self._offset, "timeout": seconds, "allowed_updates": WANTED},
            read_timeout=seconds + 15,
        )
        if isinstance(updates, list):
            numbered = [raw for raw in updates if is_numbered(raw)]
            if len(numbered) < len(updates):
                log.warning("Telegram: skipped an update that has no id")
            if numbered or not updates:
                return numbered
        raise TelegramError("the answer to getUpdates is not a list of updates")


def _explain(error: TelegramError) -> str:
    if not isinstance(error, Conflict):
        return f"cannot get updates ({error}); retrying"
    return _WEBHOOK if "webhook" in error.message.lower() else _SECOND_POLLER
