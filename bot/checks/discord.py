"""Discord: the token and the intent, by REST alone, since gateway logins are rationed."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

import aiohttp

from bot.checks import CheckFailed, Finding, failure, ok
from channels.settings import DiscordSettings
from runtime.system.proxy import connector

# View Channels, Send Messages, Attach Files, Read Message History, Send Messages in Threads
PERMISSIONS = 1 << 10 | 1 << 11 | 1 << 15 | 1 << 16 | 1 << 38
_MESSAGE_CONTENT = 1 << 18 | 1 << 19  # the flags for a verified bot, and for a small one
_UNREACHED = "Check the network, and api_base_url and proxy in [channels.discord]."


@dataclass(frozen=True, slots=True)
class Application:
    """The bot's application, as Discord's API describes it to `doctor` and `init`."""

    id: int
    name: str
    reads_messages: bool

    @property
    def invite(self) -> str:
        return (
            f"https://discord.com/oauth2/authorize?client_id={self.id}"
            f"&scope=bot+applications.commands&permissions={PERMISSIONS}"
        )

    @property
    def intent(self) -> Finding:
        if self.reads_messages:
            return ok("Message Content Intent is on.")
        return failure(
            "Message Content Intent is off, so Discord will refuse the connection.",
            f"Turn it on at https://discord.com/developers/applications/{self.id}/bot",
        )


async def application(keys: DiscordSettings) -> Application:
    headers = {
        "Authorization": f"Bot {keys.token.get_secret_value()}",
        "User-Agent": "DiscordBot (longthread, 1)",  # the form that Discord requires
    }
    url = f"{keys.api_base_url}/oauth2/applications/@me"
    try:
        async with (
            aiohttp.ClientSession(connector=connector(keys.proxy)) as http,
            http.get(url, headers=headers, allow_redirects=False) as response,
        ):
            if response.status == 401:
                raise CheckFailed(
                    "Discord rejected the token.",
                    "Use Reset Token on the Bot page of the Developer Portal for a new one.",
                )
            if response.status != 200:
                raise CheckFailed(f"Discord's address answered HTTP {response.status}.", _UNREACHED)
            body = await response.json(content_type=None)
        flags = body.get("flags") or 0
        return Application(int(body["id"]), str(body["name"]), bool(flags & _MESSAGE_CONTENT))
    except (aiohttp.ClientError, OSError) as error:
        raise CheckFailed(f"Cannot reach Discord ({error}).", _UNREACHED) from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise CheckFailed("Something other than Discord's API answered.", _UNREACHED) from None


async def check(keys: DiscordSettings) -> AsyncIterator[Finding]:
    found = await application(keys)
    yield ok(f"The token is that of {found.name}. To invite it: {found.invite}")
    yield found.intent
