"""Each channel's settings, kept apart so that reading them loads no client library."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from runtime.system.section import Positive, Proxy, Secret, Section, Url, as_list

EVERYONE = "*"


def _id(value: object) -> str:
    # The value is never echoed: a token pasted into the wrong key would end up in a log.
    text = str(value).strip() if isinstance(value, str | int) else ""
    if text == EVERYONE:
        return text
    if re.fullmatch(r"-?[0-9]{1,20}", text):
        return str(int(text))
    hint = "; a name cannot stand in for one" if text.startswith("@") else ""
    raise ValueError(f'must hold numeric ids, such as 1001, or "*"{hint}')


def _ids(value: object) -> frozenset[str]:
    items = as_list(value)
    if not isinstance(items, list | tuple | set | frozenset):
        items = [items]
    return frozenset(map(_id, items))


def _websocket_url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
        raise ValueError("must be an address that starts with ws:// or wss://")
    return parts.geturl()


def _without_bot_suffix(url: str) -> str:
    if re.search(r"/bot(\d+:[^/]*)?$", urlsplit(url).path):
        raise ValueError("must end before /bot, which is added with the token")
    return url


def _header_secret(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,256}", secret.get_secret_value()):
        raise ValueError("must be at most 256 letters, digits, _ and -; or leave it out")
    return secret


def _with_api_path(url: str) -> str:
    return url if urlsplit(url).path else f"{url}/api/v10"


Ids = Annotated[frozenset[str], BeforeValidator(_ids)]


class ChannelSettings(Section):
    token: Secret
    allow_from: Ids = frozenset()
    allow_chats: Ids = frozenset()
    agent: str = "default"
    api_base_url: Url
    rate_limit: bool = True  # our own pacing; a 429 is obeyed either way
    proxy: Proxy | None = None
    previews: bool = True
    pairing: bool = True


class WebhookSettings(Section):
    url: Url  # the public address, which a reverse proxy passes on to `host` and `port`
    host: str = "127.0.0.1"
    port: Positive = Field(default=8643, le=65535)
    secret: Annotated[Secret, AfterValidator(_header_secret)] | None = None  # unset: generated


class TelegramSettings(ChannelSettings):
    webhook: WebhookSettings | None = None
    api_base_url: Annotated[Url, AfterValidator(_without_bot_suffix)] = "https://api.telegram.org"


class DiscordSettings(ChannelSettings):
    api_base_url: Annotated[Url, AfterValidator(_with_api_path)] = "https://discord.com/api/v10"
    gateway_url: Annotated[str, AfterValidator(_websocket_url)] = "wss://gateway.discord.gg/"
    allow_roles: Ids = frozenset()
