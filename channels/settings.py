"""Each channel's settings, kept apart so that reading them loads no client library."""

import re
from collections.abc import Callable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from runtime.system.section import Positive, Proxy, Secret, Section, Url, as_list

EVERYONE = "*"
TEXT_ID = r"\S{1,150}"  # a plug-in's id of a person or a chat, compared as it is written


def _id(value: object) -> str:
    # The value is never echoed: a token pasted into the wrong key would end up in a log.
    text = str(value).strip() if isinstance(value, str | int) else ""
    if text == EVERYONE:
        return text
    if re.fullmatch(r"-?[0-9]{1,20}", text):
        return str(int(text))
    hint = "; a name cannot stand in for one" if text.startswith("@") else ""
    raise ValueError(f'must hold numeric ids, such as 1001, or "*"{hint}')


def _text_id(value: object) -> str:
    text = str(value).strip() if type(value) in (str, int) else ""
    if not re.fullmatch(TEXT_ID, text):
        raise ValueError('must hold ids with no spaces, or "*"')
    return text


def _ids(value: object, each: Callable[[object], str]) -> frozenset[str]:
    items = as_list(value)
    if not isinstance(items, list | tuple | set | frozenset):
        items = [items]
    return frozenset(map(each, items))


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


Ids = Annotated[frozenset[str], BeforeValidator(lambda value: _ids(value, _id))]
TextIds = Annotated[frozenset[str], BeforeValidator(lambda value: _ids(value, _text_id))]


class BaseChannelSettings(Section):
    """The keys of every `[channels.<name>]`, for the access rules. A plug-in adds its own."""

    allow_from: TextIds = frozenset()
    allow_chats: TextIds = frozenset()
    agent: str = "default"
    pairing: bool = True


class ChannelSettings(BaseChannelSettings):
    """What Telegram's and Discord's tables share."""

    token: Secret
    allow_from: Ids = frozenset()
    allow_chats: Ids = frozenset()
    api_base_url: Url
    rate_limit: bool = True  # our own pacing; a 429 is obeyed either way
    proxy: Proxy | None = None
    previews: bool = True
    # By group or "*". With it, `allow_from` opens only direct chats.
    group_allow_from: dict[Annotated[str, BeforeValidator(_id)], Ids] | None = None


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
