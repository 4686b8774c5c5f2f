"""`[media]`."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from runtime.providers.settings import Name, ProviderSettings, key_for
from runtime.system.process import Command
from runtime.system.section import Count, Duration, Positive, Proxy, Secret, Section, Url

_SERVER_KEYS = ("base_url", "api_key", "proxy")


class _AudioService(Section):
    """What transcription and speech share: with `kind = "openai"`, a server does the work."""

    _ONLY_FOR: ClassVar[dict[str, tuple[str, ...]]]  # the keys that apply to one kind alone
    _MODELS: ClassVar[tuple[str, str]]  # the default at OpenAI, and at a compatible server

    kind: str
    model: Name | None = None
    base_url: Url | None = None
    api_key: Secret | None = None
    proxy: Proxy | None = None

    @property
    def model_name(self) -> str:
        keys = ProviderSettings.model_construct(kind="openai", base_url=self.base_url)
        return self.model or self._MODELS[0 if keys.talks_to_vendor else 1]

    @property
    def server(self) -> ProviderSettings:
        """The endpoint as a provider, so that the same rules hold for its address and key."""
        keys = {name: getattr(self, name) for name in _SERVER_KEYS}
        return ProviderSettings(kind="openai", model=self.model_name, **keys)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, keys in self._ONLY_FOR.items():
            for key in sorted(self.model_fields_set.intersection(keys)):
                if self.kind not in (kind, "off"):
                    raise ValueError(f'{key} applies only to kind = "{kind}"')
        if self.kind == "openai":
            object.__setattr__(self, "api_key", key_for(self.server))
        return self


class VoiceSettings(_AudioService):
    """`[media.voice]`: how voice messages are transcribed."""

    _ONLY_FOR: ClassVar = {"openai": _SERVER_KEYS, "local": ("max_duration", "threads")}
    # OpenAI retires whisper-1 on 2027-02-26. Compatible servers know only that name.
    _MODELS: ClassVar = ("gpt-transcribe", "whisper-1")

    kind: Literal["local", "openai", "off"] = "local"  # no voice leaves the machine unasked
    language: (
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}$", to_lower=True)] | None
    ) = None
    timeout: Duration = 600.0
    max_duration: Duration = 600.0
    threads: Positive = 2

    @property
    def model_name(self) -> str:
        return self.model or "small" if self.kind == "local" else super().model_name


class SpeechSettings(_AudioService):
    """`[media.speech]`: how replies are spoken in the chats that have sent `/voice on`."""

    _ONLY_FOR: ClassVar = {"openai": (*_SERVER_KEYS, "model", "voice"), "command": ("command",)}
    _MODELS: ClassVar = ("gpt-4o-mini-tts", "tts-1")

    kind: Literal["openai", "command"]
    voice: Name = "alloy"
    command: Command = ()
    max_chars: Annotated[Positive, Field(le=4096)] = 2000  # OpenAI takes no more in a request
    timeout: Duration = 120.0

    @model_validator(mode="after")
    def _has_a_program(self) -> Self:
        if self.kind == "command" and not "".join(self.command[:1]).strip():
            raise ValueError('command is required, as in command = ["espeak-ng", "--stdout"]')
        return self


class MediaSettings(Section):
    max_file_mb: Positive = 20
    excerpt_tokens: Count = 4000
    timeout: Duration = 60.0  # for reading one PDF or shrinking one image
    voice: VoiceSettings = VoiceSettings()
    speech: SpeechSettings | None = None
