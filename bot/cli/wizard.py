"""The questions of `longthread init`. An option answers one, and each answer is tried at once."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic import BaseModel, ValidationError

from bot.checks import MODEL_PATIENCE, PATIENCE, CheckFailed, discord, models, showable, telegram
from bot.cli.model_choice import MOST_SHOWN, PROVIDERS, choose_model
from bot.config.files import ConfigError
from bot.config.keys import expanded
from bot.config.report import usual_price
from bot.config.settings import Settings
from bot.config.starter import Table
from channels.settings import DiscordSettings, TelegramSettings
from runtime.context.profile import DEFAULT_CAP
from runtime.providers.listing import list_models
from runtime.providers.presets import PRESETS
from runtime.providers.settings import ProviderSettings, default_provider, is_gguf
from runtime.providers.windows import known_window

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_KEYS = {
    "anthropic": "ANTHROPIC_API_KEY",
    "openai-responses": "OPENAI_API_KEY",
    "openai": "OPENAI_API_KEY",
}
_TITLES = {
    "anthropic": "Claude",
    "openai-responses": "OpenAI",
    **{name: p.title + ("" if p.hosted else ", which you run") for name, p in PRESETS.items()},
    "openai": "any other compatible server",
    "local": "an embedded model, a download of 2.5 GB",
}
_PROVIDERS = "\n  ".join(["Which provider?", *(f"{k:<18}{title}" for k, title in _TITLES.items())])
LARGE_WINDOW = 100_000
ROOMY = {"max_history_messages": 200, "max_context_tokens": 100_000}


class SetupWizard:
    """Collects the answers for `longthread init`, from options or questions, and checks each."""

    def __init__(self, given: dict[str, Any], *, asks: bool, checks: bool) -> None:
        self.bots: list[str] = []  # where people can reach the bot, for the closing instructions
        self.steps: list[str] = []  # what is left to do on the platforms' sites
        self._given = given
        self._asks = asks
        self._checks = checks
        self._secrets: list[str] = []
        self._window: int | None = None  # the chosen model's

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
            "runtime_profiles.default": self._history(),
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
        self._window = None
        if not given.get("provider"):
            if self._asks:
                click.echo(_PROVIDERS)
            elif key or url:
                raise ConfigError("--api-key and --base-url need --provider.")
        usual = _usual_provider(with_presets=self._asks)
        choice = self._answer("provider", "Provider", usual, type=PROVIDERS, show_choices=False)
        if choice == "local":
            return self._local(given.pop("model", None))
        if given.setdefault("kind", choice) != choice:  # --base-url is for the first try's only
            url = None
        table = self._server(choice, url, again=again)
        server = _valid(ProviderSettings, table | {"model": "unknown"}, "The provider's ")
        variable = server.key_variable
        given["api_key"] = key or (variable and not again and os.environ.get(variable)) or None
        needs_key = variable and server.is_hosted
        key = self._secret("api_key", f"API key (unseen{'' if needs_key else '; Enter for none'})")
        if needs_key and not key:
            raise ConfigError(f"The provider needs a key: give --api-key, or set {variable}.")
        table |= _filled(api_key=key)
        table["model"] = self._model(table) or None
        keys = _valid(ProviderSettings, table, "The provider's ")
        self._window = known_window(keys.model or "")
        if self._checks:
            trial = models.try_out("main", keys, Path())
            info = _run_with_timeout(trial, "The provider", MODEL_PATIENCE)
            self._window, price = info.window, usual_price(keys, self_hosted=info.self_hosted)
            self._say(f"{keys.model} answers. Its price: {price}.")
        return table

    def _server(self, choice: str, url: str | None, *, again: bool) -> Table:
        """The keys that say where a kind's or a preset's requests go."""
        preset = PRESETS.get(choice)
        usual = preset.base_url if preset else default_provider({_KEYS[choice]: "unused"}).address
        may_be_anywhere = not preset.hosted if preset else choice == "openai"
        if self._asks and (again if url else may_be_anywhere):
            url = click.prompt("Its address", url or usual).strip()
        named = {"preset" if preset else "kind": choice}
        return _filled(**named, base_url=url != usual and url, proxy=self._given["proxy"])

    def _model(self, table: Table) -> str:
        if (named := self._given.pop("model", None)) is not None:
            return str(named).strip()
        server = _valid(ProviderSettings, table | {"model": "unknown"}, "The provider's ")
        default = ""
        if server.talks_to_vendor:
            default = default_provider({_KEYS[server.kind]: "unused"}).model or ""
        lists = self._checks and (self._asks or not default)
        listed = _run_with_timeout(list_models(server), "The provider") if lists else []
        default = default or (listed[0] if len(listed) == 1 else "")
        if self._asks:
            if lists:
                self._say("The server has:" if listed else f"{server.address} lists no models.")
            return choose_model(listed, default)
        if listed and not default:
            names = ", ".join(listed[:MOST_SHOWN]) + ", and more" * (len(listed) > MOST_SHOWN)
            raise ConfigError(showable(f"Give --model. The server has: {names}.", self._secrets))
        return default

    def _history(self) -> Table:
        """The default profile's table, which is empty unless more history is wanted."""
        choice, window = self._given.get("history"), self._window or 0
        if choice is None and window >= LARGE_WINDOW:
            offer = (
                f"The model's window holds {window:,} tokens. A roomier history keeps up to "
                f"{ROOMY['max_history_messages']} messages in view, not {DEFAULT_CAP}, "
                "and each reply costs more."
            )
            self._say(offer if self._asks else f"{offer} --history roomy chooses it.")
            choice = "roomy" if self._asks and click.confirm("Use it?") else None
        return dict(ROOMY) if choice == "roomy" else {}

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


def _usual_provider(*, with_presets: bool) -> str:
    """The first whose key is in the environment."""
    presets = {name: p.variable for name, p in PRESETS.items() if with_presets and p.variable}
    return next((name for name, key in (_KEYS | presets).items() if os.environ.get(key)), "local")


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
