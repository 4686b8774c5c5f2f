"""`[embeddings]`."""

from typing import Literal, Self

from pydantic import model_validator

from runtime.providers.settings import Name, ProviderSettings, key_for
from runtime.system.section import Duration, Proxy, Secret, Section, Url

DEFAULT_MODELS = {"local": "Xenova/all-MiniLM-L6-v2", "openai": "text-embedding-3-small"}
_SERVER_KEYS = ("base_url", "api_key", "proxy")


class EmbeddingSettings(Section):
    """The model that lets recall and search find passages by their meaning."""

    kind: Literal["local", "openai"] = "local"
    model: Name | None = None
    timeout: Duration = 1.0  # the longest that a turn waits for its question's vector
    base_url: Url | None = None
    api_key: Secret | None = None
    proxy: Proxy | None = None

    @property
    def model_name(self) -> str:
        return self.model or DEFAULT_MODELS[self.kind]

    @property
    def server(self) -> ProviderSettings:
        """The endpoint as a provider, so that the same rules hold for its address and key."""
        keys = {name: getattr(self, name) for name in _SERVER_KEYS}
        return ProviderSettings(kind="openai", model=self.model_name, **keys)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind == "local":
            for key in sorted(self.model_fields_set.intersection(_SERVER_KEYS)):
                raise ValueError(f'{key} applies only to kind = "openai"')
        else:
            object.__setattr__(self, "api_key", key_for(self.server))
        return self
