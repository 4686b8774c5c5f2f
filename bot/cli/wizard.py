"""The questions of `longthread init`. An option answers one, and each answer is tried at once."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import BaseModel, ValidationError

from bot.checks import MODEL_PATIENCE, PATIENCE, CheckFailed, discord, models, showable, telegram
from bot.cli.base import KINDS
from bot.config.files import ConfigError
from bot.config.keys import expanded
from bot.config.settings import Settings
from bot.config.starter import Table
from channels.settings import DiscordSettings, TelegramSettings
from runtime.providers.settings import ProviderSettings, default_provider, is_gguf

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
    "openai": "OPENAI_API_KEY",
}
_PROVIDERS = """Which provider?
  anthropic         Claude
  openai-responses  OpenAI
  openai            a compatible server, such as Ollama, vLLM or OpenRouter
  local             an embedded model, a download of 2.5 GB"""


class SetupWizard:
    """Collects the answers for `longthread init`, from options or questions, and checks each."""

    def __init__(self, given: dict[str, Any], *, asks: bool, checks: bool) -> None:
        self.bots: list[str] = []  # where people can reach the bot, for the closing instructions
        self.steps: list[str] = []  # what is left to do on the platforms' sites
        self._given = given
        self._asks = asks
        self._checks = checks
        self._secrets: list[str] = []

    def tables(self) -> dict[str, Table]:
        """Raises `ConfigError` for an answer of the wrong form, if it cannot ask again."""
        given = self._given
        folder = given["data_dir"] and str(expanded(given["data_dir"]).absolute())
        top = {"admins": list(given["admin"]), **_filled(data_dir=folder)}
        _valid(Settings, top)  # these come only from options, so a fault is final
        _valid(TelegramSettings, self._channel("0:0", api_base_url=given["telegram_url"]))
        _valid(DiscordSettings, self._discord_table("0"))
        parts = {
            "channels.telegram": self._ask_until_valid(self._telegram),
            "channels.discord": self._ask_until_valid(self._discord),
            "providers.main": self._ask_until_valid(self._provider),
            "gateway": _filled(port=given["port"]),
        }
        return {"": top | self._ask_until_valid(self._timezone), **parts}

    def _ask_until_valid(self, part: Callable[[], Table]) -> Table:
        while True:
            try:
                return part()
            except (ConfigError, CheckFailed) as error:
                text = showable(str(error), self._secrets)
                if self._asks:
                    click.echo(f"{text}\nTry again.")
                elif isinstance(error, ConfigError):
                    raise
                else:
                    raise click.ClickException(
                        f"{text}\nNothing was written. --no-check skips the checks."
                    ) from None

    def _answer(self, option: str, question: str, default: str = "", **style: Any) -> str:
        """The option's value, else the answer to the question. A second try ignores the option."""
        answer = self._given.pop(option, None)
        if answer is None and self._asks:
            answer = click.prompt(question, default, show_default=bool(default), **style)
        return str(answer or default).strip()

    def _secret(self, option: str, question: str) -> str:
        # The input is hidden, so nobody sees the quotes that came along with a paste.
        self._secrets.append(self._answer(option, question, hide_input=True).strip("\"'"))
        return self._secrets[-1]

    def _channel(self, token: str, **addresses: object) -> Table:
        keys = _filled(token=token, proxy=self._given["proxy"], **addresses)
        return keys | {"allow_from": [], "allow_chats": []}

    def _discord_table(self, token: str) -> Table:
        rest, gateway = self._given["discord_url"], self._given["discord_gateway_url"]
        return self._channel(token, api_base_url=rest, gateway_url=gateway)

    def _telegram(self) -> Table:
        question = "Telegram token, from @BotFather's /newbot (unseen; Enter skips)"
        if not (token := self._secret("telegram_token", question)):
            return {}
        table = self._channel(token, api_base_url=self._given["telegram_url"])
        keys = _valid(TelegramSettings, table, "Telegram's ")
        if self._checks:
            name = _run_with_timeout(telegram.username(keys), "Telegram")
            self._say(f"Telegram knows it as @{name}.")
            self.bots.append(f"https://t.me/{name}")
        return table

    def _discord(self) -> Table:
        question = "Discord token, from the Developer Portal's Bot page (unseen; Enter skips)"
        if not (token := self._secret("discord_token", question)):
            return {}
        keys = _valid(DiscordSettings, table := self._discord_table(token), "Discord's ")
        if not self._checks:
            self.steps.append("Invite the bot to a Discord server, by the link that doctor prints.")
            return table
        found = _run_with_timeout(discord.application(keys), "Discord")
        self._say(f"Discord knows it as {found.name}.")
        self.bots.append("the bot on Discord")
        if not found.reads_messages:
            self.steps.append(f"{found.intent.text} {found.intent.remedy}")
        self.steps.append(f"Invite the bot to a Discord server: {found.invite}")
        return table

    def _provider(self) -> Table:
        given, again = self._given, "provider" not in self._given
        # The key is removed now, so that a second try cannot send it to another vendor.
        key, url = given.pop("api_key", None), given["base_url"]
        if not given.get("provider"):
            if self._asks:
                click.echo(_PROVIDERS)
            elif key or url:
                raise ConfigError("--api-key and --base-url need --provider.")
        usual = next((kind for kind, name in _KEYS.items() if os.environ.get(name)), "local")
        kind = self._answer("provider", "Provider", usual, type=KINDS, show_choices=False)
        if kind == "local":
            return self._local(given.pop("model", None))
        vendors = default_provider({_KEYS[kind]: "unused"})
        if given.setdefault("kind", kind) != kind:  # --base-url is for the first try's kind only
            url = None
        if self._asks and (again if url else kind == "openai"):
            url = click.prompt("Its address", url or vendors.address).strip()
        table = _filled(kind=kind, model=vendors.model, base_url=url, proxy=given["proxy"])
        is_vendor = _valid(ProviderSettings, table, "The provider's ").talks_to_vendor
        table["model"] = self._answer("model", "Model", (is_vendor and vendors.model) or "") or None
        given["api_key"] = key or (is_vendor and not again and os.environ.get(_KEYS[kind])) or None
        key = self._secret("api_key", f"API key (unseen{'' if is_vendor else '; Enter for none'})")
        if is_vendor and not key:
            raise ConfigError(f"The provider needs a key: give --api-key, or set {_KEYS[kind]}.")
        table |= _filled(api_key=key)
        keys = _valid(ProviderSettings, table, "The provider's ")
        if self._checks:
            _run_with_timeout(models.try_out("main", keys, Path()), "The provider", MODEL_PATIENCE)
            self._say(f"{keys.model} answers.")
        return table

    def _local(self, model: str | None) -> Table:
        if model and is_gguf(model):
            model = str(expanded(model).absolute())
        _valid(ProviderSettings, table := _filled(kind="local", model=model), "The provider's ")
        if self._checks:
            models.require_local_extra()
        return table

    def _timezone(self) -> Table:
        table: Table = {"timezone": self._answer("timezone", "Time zone", "UTC")}
        _valid(Settings, table)
        return table

    def _say(self, text: str) -> None:
        click.echo(showable(text, self._secrets))


def _filled(**keys: object) -> Table:
    return {key: value for key, value in keys.items() if value}


def _valid(model: type[M], table: Table, whose: str = "") -> M:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        fault = error.errors()[0]  # only its place and message: the input may be a secret
        text = " ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
        raise ConfigError(whose + text + ("" if text.endswith((".", "?")) else ".")) from None


def _run_with_timeout(work: Awaitable[T], who: str, seconds: float = PATIENCE) -> T:
    try:
        return asyncio.run(asyncio.wait_for(work, seconds))
    except TimeoutError:
        remedy = "Check the network; --proxy names a proxy."
        raise CheckFailed(f"{who} did not answer in {seconds:g} s.", remedy) from None
