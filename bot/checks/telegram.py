"""Telegram: the token, privacy mode, and who else gets the bot's updates."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from telegram import Bot, WebhookInfo
from telegram.error import Conflict, InvalidToken, TelegramError

from bot.checks import CheckFailed, Finding, failure, ok, warning
from channels.settings import TelegramSettings
from channels.telegram.request import AiohttpRequest
from channels.telegram.webhook import is_ours
from runtime.store.base import Store

# Seconds to poll. Another poller that ours interrupts is back within this time, and Telegram then
# answers our poll with 409.
_LISTEN = 4


@asynccontextmanager
async def _connected(keys: TelegramSettings) -> AsyncIterator[Bot]:
    request = AiohttpRequest(keys)
    try:
        yield request.bot()
    except InvalidToken:
        raise CheckFailed(
            "Telegram rejected the token.", "Copy it again from @BotFather (/mybots, API Token)."
        ) from None
    except TelegramError as error:
        raise CheckFailed(
            f"Cannot reach Telegram ({error}).",
            "Check the network, and api_base_url and proxy in [channels.telegram].",
        ) from None
    finally:
        await request.shutdown()


async def username(keys: TelegramSettings) -> str:
    async with _connected(keys) as bot:
        return (await bot.get_me()).username or ""


async def check(
    keys: TelegramSettings, store: Store, running: Callable[[], bool]
) -> AsyncIterator[Finding]:
    async with _connected(keys) as bot:
        me = await bot.get_me()
        yield ok(f"The token is that of @{me.username}.")
        if me.can_read_all_group_messages:
            yield ok("Privacy mode is off.")
        else:
            yield warning(
                "Privacy mode is on, so in groups the bot misses most messages, even mentions.",
                "For groups, make the bot an admin there; or send /setprivacy to @BotFather, "
                "choose Disable, and add the bot to the group again.",
            )
        hook = await bot.get_webhook_info()
        if not keys.webhook and await is_ours(bot, store):
            yield ok("The webhook of an earlier run is set, and the next start removes it.")
        elif hook.url:
            yield _webhook(hook, keys)
        elif running():  # polling would interrupt the daemon, which reports other pollers itself
            yield ok("No webhook is set.")
        elif await _has_other_poller(bot) and not running():
            yield failure(
                "Another program is polling with this token, and takes some of the messages.",
                "Stop it (it may be a Longthread with another data_dir), or make another bot.",
            )
        else:
            yield ok(f"No webhook is set, and no other poller showed itself in {_LISTEN} s.")


def _webhook(hook: WebhookInfo, keys: TelegramSettings) -> Finding:
    host = urlsplit(hook.url).hostname  # the rest of such an address is often its secret
    if not keys.webhook:
        return failure(
            f"A webhook at {host} gets this bot's messages, so polling cannot.",
            "If nothing needs it, call the Bot API's deleteWebhook. Otherwise make another bot.",
        )
    if hook.url.rstrip("/") != keys.webhook.url:
        return warning(
            f"The bot's webhook, at {host}, is not the configured one.",
            "A start of the daemon replaces it. If another program needs it, make another bot.",
        )
    if hook.last_error_message and hook.pending_update_count:
        return failure(
            f"{hook.pending_update_count} update(s) wait, because Telegram cannot deliver to the "
            f"webhook ({hook.last_error_message}).",
            "Start the daemon, and have your reverse proxy pass webhook.url on to "
            f"{keys.webhook.host}:{keys.webhook.port}.",
        )
    return ok(f"The webhook at {host} is the configured one.")


async def _has_other_poller(bot: Bot) -> bool:
    """Poll once. With no offset no update is consumed, and with no allowed_updates none is set."""
    try:
        await bot.do_api_request("get_Updates", {"timeout": _LISTEN, "limit": 1})
    except Conflict:
        return True
    return False
