"""Updates that Telegram pushes to us. A 200 confirms an update, so it is sent after the commit."""

import asyncio
import hashlib
import hmac
import json
import logging
import secrets
from functools import partial

from aiohttp import web
from telegram import Bot
from telegram.error import BadRequest, InvalidToken, TelegramError

from channels.base import UNSTORED, Receive
from channels.settings import WebhookSettings
from channels.telegram.request import TOKEN_REJECTED, retry_after
from channels.telegram.updates import WANTED, UpdateReceiver, is_numbered
from runtime.errors import StartError
from runtime.store.base import Store, StoreError
from runtime.system.clock import Backoff, Clock

log = logging.getLogger(__name__)

CHECK_EVERY = 60
MOST_BYTES = 1_000_000
_SECRET_HEADER = "X-Telegram-Bot-Api-Secret-Token"
_MARK = "telegram:webhook"


class Webhook:
    """Serves the webhook, keeps it registered, and hands its updates to `UpdateReceiver`."""

    def __init__(
        self,
        settings: WebhookSettings,
        bot: Bot,
        clock: Clock,
        updates: UpdateReceiver,
        store: Store | None = None,
    ) -> None:
        self.problem: str | None = "not connected yet"
        self._settings = settings
        # A generated secret need not be stored: every start registers the webhook again.
        given = settings.secret
        self._secret = given.get_secret_value() if given else secrets.token_urlsafe(32)
        self._bot = bot
        self._clock = clock
        self._updates = updates
        self._store = store
        self._in_order = asyncio.Lock()
        self._update_seen = False  # whether an update came since the last check

    async def run(self, receive: Receive) -> None:
        """The webhook stays set afterwards, so Telegram keeps what it cannot deliver."""
        host, port = self._settings.host, self._settings.port
        app = web.Application(client_max_size=MOST_BYTES)
        # Any path, since a reverse proxy may or may not strip its own.
        app.router.add_post("/{path:.*}", partial(self._handle, receive))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except (OSError, UnicodeError) as error:
                raise StartError(
                    f"Telegram's webhook cannot listen on {host}:{port}: {error}. "
                    "Change host or port in channels.telegram.webhook."
                ) from None
            await self._keep_set()
        finally:
            await runner.cleanup()
            self.problem = "stopped"

    async def _keep_set(self) -> None:
        backoff, step = Backoff(self._clock), self._register
        while True:
            try:
                await step()
            except InvalidToken:
                raise StartError(TOKEN_REJECTED) from None
            except (TelegramError, StoreError) as error:
                self._report(f"cannot set or check the webhook ({error}); retrying")
                await backoff.pause(retry_after(error))
            else:
                backoff.reset()
                step = self._check
                await self._clock.sleep_until(self._clock.now() + CHECK_EVERY)

    async def _register(self) -> None:
        me = await self._updates.log_in()
        if self._store:
            await self._store.set_marks({_MARK: _digest(self._settings.url)})
        try:
            await self._set()
        except BadRequest as error:
            if "resolve" in error.message.lower():  # a DNS failure may be temporary
                raise
            raise StartError(f"Telegram refused channels.telegram.webhook.url: {error}") from None
        self.problem = None
        log.info("Telegram: connected as %s, by webhook", me.name)

    async def _set(self) -> None:
        # With more connections than one, a chat's messages could overtake each other.
        await self._bot.set_webhook(
            self._settings.url, max_connections=1, allowed_updates=WANTED, secret_token=self._secret
        )

    async def _check(self) -> None:
        """Ask Telegram whether it can deliver: without updates, a broken route looks like quiet."""
        info = await self._bot.get_webhook_info()
        update_seen, self._update_seen = self._update_seen, False
        if not info.url:
            log.warning("Telegram: another program removed the webhook; setting it again")
            await self._set()
            self.problem = None
        elif info.url != self._settings.url:
            self._report("another program has set its own webhook for this bot; stop it, restart")
        elif info.pending_update_count and info.last_error_message and not update_seen:
            self._report(f"Telegram cannot deliver to the webhook: {info.last_error_message}")
        elif self.problem != UNSTORED:
            self.problem = None

    def _report(self, problem: str) -> None:
        self.problem = problem
        log.warning("Telegram: %s", problem)

    async def _handle(self, receive: Receive, request: web.Request) -> web.Response:
        given = request.headers.get(_SECRET_HEADER, "").encode(errors="replace")
        if not hmac.compare_digest(given, self._secret.encode()):
            return web.Response(status=403)
        try:
            raw = json.loads(await request.read())
        except (ValueError, RecursionError):
            raw = None
        if not is_numbered(raw):  # if refused, the update would be resent and block the rest
            log.warning("Telegram: skipped an update that has no id")
            return web.Response()
        self._update_seen = True
        try:
            async with self._in_order:
                await self._updates.take([raw], receive)
        except StoreError as error:
            self.problem = UNSTORED
            log.error("Telegram keeps new messages until they can be stored: %s", error)
            return web.Response(status=503)
        except TelegramError:  # not logged in yet, which `_keep_set` reports
            return web.Response(status=503)
        self.problem = None
        return web.Response()


async def is_ours(bot: Bot, store: Store) -> bool:
    """Whether the bot has a webhook that a run on this store has set."""
    mark = (await store.marks(_MARK)).get(_MARK)
    return bool(mark) and mark == _digest((await bot.get_webhook_info()).url)


async def remove_if_ours(bot: Bot, store: Store) -> bool:
    """Remove our webhook so that polling works. Another program's webhook is left alone."""
    if not await is_ours(bot, store):
        return False
    await bot.delete_webhook()
    await store.set_marks({_MARK: ""})
    log.info("Telegram: removed the webhook of an earlier run")
    return True


def _digest(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()  # some people put a secret in the address
