"""The whole configuration, composed of each part's own model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, PrivateAttr, SecretStr
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from bot.config.fields import Language, People, SessionId, Zone
from bot.config.gateway import GatewaySettings
from bot.config.jobs import HeartbeatSettings, JobSettings
from bot.config.logs import LogSettings
from bot.config.media import MediaSettings
from bot.config.requested import requested_agent
from bot.config.store import StoreSettings
from bot.texts.language import ENGLISH
from channels.settings import BaseChannelSettings, DiscordSettings, TelegramSettings
from runtime.address import Address
from runtime.agents.agent import AgentSettings
from runtime.agents.hooks import Hook
from runtime.agents.spend import Caps
from runtime.context.profile import Profile
from runtime.providers.embeddings.settings import EmbeddingSettings
from runtime.providers.settings import ProviderSettings
from runtime.system.section import Count, Section
from runtime.tools.settings import McpServer, McpSettings, ToolSettings

DEFAULT = "default"
PREFIX = "LONGTHREAD_"


class Channels(Section):
    """`[channels]`. The loader adds a field for each installed plug-in."""

    telegram: TelegramSettings | None = None
    discord: DiscordSettings | None = None

    def configured(self) -> dict[str, BaseChannelSettings]:
        return {name: settings for name, settings in self if settings}


class ChatSettings(Section):
    """`[chats."<session id>"]`: one chat's overrides."""

    agent: str | None = None
    require_mention: bool = True
    notices: bool = True
    timezone: Zone | None = None
    language: Language | None = None


class LimitSettings(Caps):
    """`[limits]`."""

    max_concurrent_turns: Count = 256
    messages_per_minute: Count = 30
    retention_days: Count = 0
    jobs_per_chat: Count = 20


@cache
def _no_overrides() -> ChatSettings:
    return ChatSettings()


class Settings(BaseSettings):
    """Build it with `load_settings`, which fills in the implicit provider, agent and profile."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        enable_decoding=False,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    data_dir: Path = Path("~/.local/share/longthread")
    timezone: Zone = ZoneInfo("UTC")
    language: Language = ENGLISH
    admins: People = frozenset()
    providers: dict[str, ProviderSettings] = Field(default_factory=dict)
    agents: dict[str, AgentSettings] = Field(default_factory=dict)
    runtime_profiles: dict[str, Profile] = Field(default_factory=dict)
    channels: Channels = Channels()
    chats: dict[SessionId, ChatSettings] = Field(default_factory=dict)
    jobs: tuple[JobSettings, ...] = ()
    heartbeat: HeartbeatSettings | None = None
    hooks: tuple[Hook, ...] = ()
    tools: ToolSettings = ToolSettings()
    mcp: McpSettings = McpSettings()
    media: MediaSettings = MediaSettings()
    embeddings: EmbeddingSettings | None = None
    limits: LimitSettings = LimitSettings()
    logging: LogSettings = LogSettings()
    gateway: GatewaySettings = GatewaySettings()
    store: StoreSettings = StoreSettings()
    _parents: Mapping[str, Sequence[str]] = PrivateAttr(default_factory=dict)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The loader merges the variables itself, so that it can check their names too.
        return (init_settings,)

    @property
    def workspaces(self) -> Path:
        return self.data_dir / "workspaces"

    @property
    def database(self) -> Path:
        return self.data_dir / "longthread.db"

    @property
    def all_jobs(self) -> tuple[JobSettings, ...]:
        if not (beat := self.heartbeat):
            return self.jobs
        provider = self.providers[self.agents[beat.agent].provider]
        on_token = provider.kind == "anthropic" and provider.auth_token
        return (*self.jobs, beat.as_job(3600 if on_token else 1800))

    def chat(self, session_id: str) -> ChatSettings:
        """A chat's overrides, each from the nearest table that sets it: its own, or one above."""
        if not self.chats:
            return _no_overrides()
        overrides: dict[str, object] = {}
        for chat in filter(None, map(self.chats.get, reversed(self.levels(session_id)))):
            overrides |= {key: getattr(chat, key) for key in chat.model_fields_set}
        return _no_overrides().model_copy(update=overrides)

    def levels(self, session_id: str) -> tuple[str, ...]:
        """The chat, and those that it lies beneath, the nearest first."""
        above = self._parents.get(session_id) or (Address.parse(session_id).whole_chat,)
        return session_id, *above

    def with_parents(self, parents: Mapping[str, Sequence[str]]) -> Self:
        """A copy whose `chat` looks up what a Discord chat lies beneath, the nearest first."""
        copy = self.model_copy()
        copy._parents = parents
        return copy

    def agent_of(self, session_id: str) -> str:
        if (requested := requested_agent(session_id)) in self.agents:
            return requested
        channel = self.channels.configured().get(Address.parse(session_id).platform)
        return self.chat(session_id).agent or (channel.agent if channel else DEFAULT)

    def choices_of(self, session_id: str) -> list[str]:
        """The providers that /model offers a chat, its agent's own first."""
        agent = self.agents[self.agent_of(session_id)]
        others = self.providers if agent.choices is None else agent.choices
        return [*dict.fromkeys([agent.provider, *others])]

    def zone_of(self, session_id: str) -> ZoneInfo:
        return self.chat(session_id).timezone or self.timezone

    def secrets(self) -> Iterator[str]:
        return _secrets(self)


def _secrets(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield (secret := value.get_secret_value())
        if password := re.match(r"\w+://[^/]*?:([^/]+)@", secret):  # a proxy's or a database's
            yield password[1]
    elif isinstance(value, BaseModel | dict):
        if isinstance(value, ProviderSettings):
            yield from value.secrets
        if isinstance(value, McpServer):
            yield from value.credentials
        for item in dict(value).values():
            yield from _secrets(item)
    elif isinstance(value, list | tuple | set | frozenset):  # a plug-in may take several tokens
        for item in value:
            yield from _secrets(item)
