"""`[media]`."""

import os
from typing import Annotated, Literal, Self

from pydantic import StringConstraints, ValidationError, model_validator

from runtime.providers.settings import Name, ProviderSettings
from runtime.system.section import Count, Duration, Positive, Proxy, Secret, Section, Url

_ONLY_FOR = {
    "openai": ("base_url", "api_key", "proxy"),
    "local": ("max_duration", "threads"),
}


class VoiceSettings(Section):
    """`[media.voice]`: how voice messages are transcribed."""

    kind: Literal["local", "openai", "off"] = "local"  # no voice leaves the machine unasked
    model: Name | None = None
    language: (
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2,3}$", to_lower=True)] | None
    ) = None
    timeout: Duration = 600.0
    base_url: Url | None = None
    api_key: Secret | None = None
    proxy: Proxy | None = None
    max_duration: Duration = 600.0
    threads: Positive = 2

    @property
    def model_name(self) -> str:
        if self.kind == "local":
            return self.model or "small"
        # OpenAI retires whisper-1 on 2027-02-26. Compatible servers know only that name.
        keys = ProviderSettings.model_construct(kind="openai", base_url=self.base_url)
        return self.model or ("gpt-transcribe" if keys.talks_to_vendor else "whisper-1")

    @property
    def server(self) -> ProviderSettings:
        """The endpoint as a provider, so that the same rules hold for its address and key."""
        keys = {name: getattr(self, name) for name in _ONLY_FOR["openai"]}
        return ProviderSettings(kind="openai", model=self.model_name, **keys)

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, keys in _ONLY_FOR.items():
            for key in sorted(self.model_fields_set.intersection(keys)):
                if self.kind not in (kind, "off"):
                    raise ValueError(f'{key} applies only to kind = "{kind}"')
        if self.kind == "openai":
            # As for a provider, a key that is not given may come from the environment.
            environ = {name: value.strip().strip("\"'") for name, value in os.environ.items()}
            try:
                object.__setattr__(self, "api_key", self.server.with_environment(environ).api_key)
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ValueError(f"base_url {problem}") from None
        return self


class MediaSettings(Section):
    max_file_mb: Positive = 20
    excerpt_tokens: Count = 4000
    timeout: Duration = 60.0  # for reading one PDF or shrinking one image
    voice: VoiceSettings = VoiceSettings()
