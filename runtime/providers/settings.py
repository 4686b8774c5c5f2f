"""`[providers.<name>]`."""

import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from runtime.providers.extras import ExtraBody, Headers
from runtime.providers.plugins import BUILT_IN_KINDS, PROVIDER_PLUGINS
from runtime.providers.presets import PRESETS, Preset, preset_named
from runtime.providers.prices import Prices
from runtime.system.section import Duration, Positive, Proxy, Secret, Section, Url, as_one_of

DEFAULT_LOCAL_MODEL = "unsloth/Qwen3-4B-Instruct-2507-GGUF"
DEFAULT_LOCAL_FILENAME = "Qwen3-4B-Instruct-2507-Q4_K_M.gguf"
FALLBACK_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_LOCAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# These repositories hold no GGUF file; the local provider makes one of their weights.
CONVERTED_LOCAL_MODELS = (FALLBACK_LOCAL_MODEL, SMALL_LOCAL_MODEL)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
CacheTtl = Literal["5m", "1h"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True, slots=True)
class _Vendor:
    """A kind's own API: its address, the environment variable of its key, and a default model."""

    address: str
    variable: str
    default_model: str


_OPENAI = _Vendor("https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5.6-terra")
# In the order that `default_provider` prefers them.
_VENDORS = {
    "anthropic": _Vendor("https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-6"),
    "openai-responses": _OPENAI,
    "openai": _OPENAI,
}
_REMOTE = tuple(_VENDORS)
_HOSTED = (
    *(vendor.address for vendor in _VENDORS.values()),
    *(preset.base_url for preset in PRESETS.values() if preset.hosted),
    "https://ollama.com",
)
_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_LONG_WORD = 12  # masking a shorter word of letters alone would garble a server's errors

_ONLY_FOR = {
    "preset": _REMOTE,
    "api_key": _REMOTE,
    "auth_token": _REMOTE,
    "base_url": _REMOTE,
    "proxy": _REMOTE,
    "reasoning_effort": _REMOTE,
    "headers": _REMOTE,
    "extra_body": _REMOTE,
    "cache_ttl": ("anthropic", "openai"),
    "max_tokens_field": ("openai",),
    "filename": ("local",),
    "threads": ("local",),
}


def _kind(value: object) -> str:
    kinds = (*BUILT_IN_KINDS, *PROVIDER_PLUGINS.names)
    if isinstance(value, str) and (kind := as_one_of(kinds, value)) in kinds:
        return kind
    *others, last = map(repr, kinds)
    raise PydanticKnownError("literal_error", {"expected": f"{', '.join(others)} or {last}"})


def _preset(value: object) -> str:
    if name := preset_named(value):
        return name
    *others, last = map(repr, PRESETS)
    raise PydanticKnownError("literal_error", {"expected": f"{', '.join(others)} or {last}"})


def origin(address: str) -> tuple[str, str | None, int]:
    """The part of an address that says who receives a key."""
    parts = urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _is_private(address: str) -> bool:
    """Whether the host is this machine or on its network, going by its name alone."""
    host = urlsplit(address).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)


class ProviderSettings(Section):
    """One `[providers.<name>]` table. Which keys apply depends on its `kind`."""

    kind: Annotated[str, BeforeValidator(_kind)]
    model: Name | None = None  # only `local` and a plug-in's kind may leave it out
    api_key: Secret | None = None
    auth_token: Secret | None = None
    base_url: Url | None = None
    proxy: Proxy | None = None  # none: the usual variables decide
    context_window: Positive | None = None
    max_output_tokens: Positive | None = None
    cache_ttl: CacheTtl | None = None  # none: no cache markers are sent
    reasoning_effort: Effort | None = None
    tool_mode: Literal["native", "prompt"] = "native"
    vision: bool = True  # always false for `local`
    prices: Prices | None = None
    stall_timeout: Duration | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    filename: Name | None = None
    threads: Positive | None = None
    headers: Headers | None = None
    extra_body: ExtraBody | None = None
    preset: Annotated[str, BeforeValidator(_preset)] | None = None

    @property
    def server(self) -> Preset | None:
        return PRESETS[self.preset] if self.preset else None

    @property
    def address(self) -> str:
        """Where the requests of a remote provider go, if that is known."""
        return self.base_url or (_VENDORS[self.kind].address if self.kind in _VENDORS else "")

    @property
    def is_remote(self) -> bool:
        """False for the embedded model, and for a plug-in's kind, which may be one too."""
        return self.kind in _REMOTE

    @property
    def talks_to_vendor(self) -> bool:
        return self.kind in _VENDORS and origin(self.address) == origin(_VENDORS[self.kind].address)

    @property
    def is_hosted(self) -> bool:
        """Whether the address is that of a known company's service, which needs a key."""
        return origin(self.address) in map(origin, _HOSTED)

    @property
    def is_self_hosted(self) -> bool:
        """Whether the preset names a server that the admin runs."""
        return self.server is not None and not self.server.hosted and not self.is_hosted

    @property
    def key_variable(self) -> str | None:
        """The environment variable whose key is meant for this address."""
        if self.talks_to_vendor:
            return _VENDORS[self.kind].variable
        if not (preset := self.server):
            return None
        if preset.hosted:
            return preset.variable if origin(self.address) == origin(preset.base_url) else None
        return preset.variable if _is_private(self.address) else None

    @property
    def serves_claude(self) -> bool:
        """Whether the model is Claude, directly or through a router."""
        named = "claude" in (self.model or "").lower()
        return self.kind == "anthropic" or (self.kind != "local" and named)

    @property
    def full_prices(self) -> Prices | None:
        """`prices`, with an assumed figure for each cache price that it leaves out."""
        ttl = 3600 if self.cache_ttl == "1h" else 300
        claude_ttl = ttl if self.serves_claude else None
        return self.prices and self.prices.for_model(self.model or "", claude_ttl)

    @property
    def credential(self) -> str | None:
        secret = self.api_key or self.auth_token
        return secret.get_secret_value() if secret else None

    @property
    def secrets(self) -> list[str]:
        """What a server might quote in an error. A header's last word may be a token."""
        values = [value.get_secret_value() for value in (self.headers or {}).values()]
        last = (value.split()[-1] for value in values)
        tokens = (word for word in last if len(word) >= _LONG_WORD or not word.isalpha())
        return [*filter(None, [self.credential]), *values, *tokens]

    def with_environment(self, environ: Mapping[str, str]) -> "ProviderSettings":
        """Fill a missing key from the vendor's variable, if it would go to that vendor."""
        if self.credential or not (variable := self.key_variable):
            return self
        key = _read_key(environ, variable)
        if key is None and self.is_hosted:
            raise ValueError(f"api_key is missing; set it, or api_key_file, or {variable}")
        return self.model_copy(update={"api_key": key})._with_default_ttl()

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, table: Any) -> Any:
        if not isinstance(table, dict) or table.get("preset") is None:
            return table
        if not (name := preset_named(table["preset"])):
            return {"kind": "openai"} | table  # so that the wrong name is the only fault
        preset = PRESETS[name]
        kind = as_one_of(BUILT_IN_KINDS, str(table.get("kind", preset.kind)))
        if kind == "anthropic" and not table.get("base_url"):
            raise ValueError(f'preset "{name}" is for kind = "{preset.kind}"; remove kind')
        usual = {"kind": preset.kind, "base_url": preset.base_url}
        if kind == "openai":
            usual["max_tokens_field"] = preset.max_tokens_field
        return usual | table

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no user, password, ? or #; a key belongs in api_key")
        return url

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_plugin = self.kind not in BUILT_IN_KINDS
        for key, kinds in _ONLY_FOR.items():
            applies = self.kind in kinds or (is_plugin and kinds is _REMOTE)
            if getattr(self, key) is not None and not applies:
                raise ValueError(f'{key} does not apply to kind = "{self.kind}"; remove it')
        if self.kind == "local":
            self._check_local()
            object.__setattr__(self, "vision", False)
        elif not is_plugin:
            self._check_remote()
        window, output = self.context_window, self.max_output_tokens
        if window and output and output >= window:
            raise ValueError("max_output_tokens must be less than context_window")
        return self._with_default_ttl()

    def _with_default_ttl(self) -> Self:
        # Only ever called on a value still being built, so it stays frozen to everyone else.
        object.__setattr__(self, "cache_ttl", self.cache_ttl or self._default_ttl())
        return self

    def _default_ttl(self) -> CacheTtl | None:
        if self.kind == "anthropic" and self.credential:
            return "1h" if self.api_key else "5m"
        if self.kind == "openai" and self.serves_claude:
            # OpenRouter caches Claude only at markers; another router might refuse them.
            host = urlsplit(self.address).hostname or ""
            return "5m" if f".{host}".endswith(".openrouter.ai") else None
        return None

    def _check_remote(self) -> None:
        if self.model is None and self.server:
            raise ValueError(f"model is missing; name one that {self.server.title} serves")
        if self.model is None:
            example = _VENDORS[self.kind].default_model
            raise ValueError(f'model is missing; name one, such as "{example}"')
        if self.api_key and self.auth_token:
            raise ValueError("api_key and auth_token are both set; keep one")
        if self.kind == "anthropic" and self.address.endswith("/v1"):
            raise ValueError('base_url must not end in /v1 for kind = "anthropic"; remove the /v1')
        if self.kind == "anthropic" and self.reasoning_effort in ("none", "minimal"):
            raise ValueError('reasoning_effort starts at "low" for kind = "anthropic"')
        if self.kind == "openai" and self.cache_ttl and self.talks_to_vendor:
            raise ValueError("cache_ttl does not apply to OpenAI, which caches unasked; remove it")

    def _check_local(self) -> None:
        if self.vision and "vision" in self.model_fields_set:
            raise ValueError('vision cannot be true for kind = "local", which reads only text')
        if self.model is None or self.model in CONVERTED_LOCAL_MODELS or is_gguf(self.model):
            if self.filename:
                raise ValueError("filename applies only when model names a GGUF repository")
        elif not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.model):
            raise ValueError('model must be the path of a .gguf file or a hub name, "owner/name"')
        elif self.filename is None:
            if self.model != DEFAULT_LOCAL_MODEL:
                raise ValueError("filename is missing; name the .gguf file in that repository")
        else:
            path = PurePosixPath(self.filename)
            if not is_gguf(self.filename) or path.is_absolute() or ".." in path.parts:
                raise ValueError("filename must name a .gguf file inside the repository")


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def default_provider(environ: Mapping[str, str]) -> ProviderSettings:
    """The provider of a configuration that names none."""
    for kind, vendor in _VENDORS.items():
        if key := _read_key(environ, vendor.variable):
            return ProviderSettings.model_validate(
                {"kind": kind, "model": vendor.default_model, "api_key": key}
            )
    return ProviderSettings(kind="local")


def _read_key(environ: Mapping[str, str], variable: str) -> SecretStr | None:
    if not environ.get(variable, "").strip():
        return None
    try:
        return TypeAdapter(Secret).validate_python(environ[variable])
    except ValidationError as error:
        # The validation error's own text would quote the key.
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
    raise ValueError(f"{variable} {problem}")


def key_for(server: ProviderSettings) -> SecretStr | None:
    """For the validator of a table that names a server: its key, else the environment's."""
    environ = {name: value.strip().strip("\"'") for name, value in os.environ.items()}
    try:
        return server.with_environment(environ).api_key
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ValueError(f"base_url {problem}") from None
