import subprocess
import sys

import pytest

from runtime.providers.settings import ProviderSettings, default_provider

KEYS = {"ANTHROPIC_API_KEY": " sk-ant\n", "OPENAI_API_KEY": "sk-oai"}


def remote(kind="anthropic", **keys):
    return ProviderSettings(kind=kind, model="m", **keys)


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"kind": "anthropic"}, "model is missing"),
        ({"kind": "local", "api_key": "k"}, "api_key does not apply"),
        ({"kind": "local", "cache_ttl": "5m"}, "cache_ttl does not apply"),
        ({"kind": "openai", "model": "m", "threads": 2}, "threads does not apply"),
        ({"kind": "openai", "model": "m", "cache_ttl": "5m"}, "cache_ttl does not apply"),
        ({"kind": "anthropic", "model": "m", "max_tokens_field": "max_tokens"}, "does not apply"),
        ({"kind": "anthropic", "model": "m", "api_key": "k", "auth_token": "t"}, "keep one"),
        ({"kind": "anthropic", "model": "m", "base_url": "http://localhost/v1/"}, "/v1"),
        ({"kind": "openai", "model": "m", "base_url": "http://u:p@localhost"}, "no user"),
        ({"kind": "local", "context_window": 100, "max_output_tokens": 100}, "less than"),
        ({"kind": "local", "reasoning_effort": "low"}, "does not apply"),
        ({"kind": "anthropic", "model": "m", "reasoning_effort": "none"}, "starts at"),
        ({"kind": "openai-responses", "model": "m", "cache_ttl": "5m"}, "does not apply"),
        ({"kind": "local", "vision": True}, "reads only text"),
        ({"kind": "local", "model": "llama3"}, "owner/name"),
        ({"kind": "local", "model": "a/b"}, "filename is missing"),
        ({"kind": "local", "model": "a/b", "filename": "../x.gguf"}, "inside the repository"),
        ({"kind": "local", "model": "a.gguf", "filename": "b.gguf"}, "filename applies only"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(keys, named):
    with pytest.raises(ValueError, match=named):
        ProviderSettings(**keys)


def test_the_cache_ttl_follows_the_credential():
    assert remote(api_key="k").cache_ttl == "1h"
    assert remote().with_environment(KEYS).cache_ttl == "1h"
    assert remote(auth_token="t").cache_ttl == "5m"
    assert remote(cache_ttl="5m").with_environment(KEYS).cache_ttl == "5m"
    assert remote("openai", api_key="k").cache_ttl is None


@pytest.mark.parametrize(
    ("kind", "keys", "credential"),
    [
        ("anthropic", {}, "sk-ant"),
        ("anthropic", {"auth_token": "mine"}, "mine"),
        ("openai", {"base_url": "https://API.openai.com:443/v1"}, "sk-oai"),
        ("openai", {"base_url": "http://api.openai.com/v1"}, None),
        ("openai", {"base_url": "https://api.openai.com.example.invalid/v1"}, None),
        ("openai", {"base_url": "https://api.anthropic.com/v1"}, None),
        ("anthropic", {"base_url": "http://localhost:8080"}, None),
    ],
)
def test_a_vendors_key_goes_only_to_that_vendor(kind, keys, credential):
    assert remote(kind, **keys).with_environment(KEYS).credential == credential


def test_a_missing_or_spoilt_key_is_named_but_not_shown():
    with pytest.raises(ValueError, match=r"api_key is missing.*ANTHROPIC_API_KEY"):
        remote().with_environment({"ANTHROPIC_API_KEY": " "})
    with pytest.raises(ValueError, match="OPENAI_API_KEY holds a space") as caught:
        default_provider({"OPENAI_API_KEY": "top secret"})
    assert "top secret" not in str(caught.value)
    assert caught.value.__context__ is None


def test_the_default_provider_follows_the_keys():
    assert default_provider(KEYS).model == "claude-sonnet-5-6"
    assert default_provider(KEYS | {"ANTHROPIC_API_KEY": ""}).credential == "sk-oai"
    assert default_provider({"OPENAI_API_KEY": "sk-oai"}).kind == "openai-responses"
    assert default_provider({"OPENAI_API_KEY": " "}).with_environment({}).kind == "local"


def test_nothing_heavy_is_imported_before_it_is_needed():
    script = """
import pathlib, sys
from runtime.providers import base, build_provider, settings
assert "aiohttp" not in sys.modules
build_provider("main", settings.default_provider({}), pathlib.Path())
assert not {"xllamacpp", "numpy", "huggingface_hub", "openai", "anthropic"} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(
    ("keys", "claude", "ttl"),
    [
        ({}, True, "5m"),
        ({"cache_ttl": "1h"}, True, "1h"),
        ({"model": "google/gemini-3-pro"}, False, None),
        ({"base_url": "http://localhost:4000/v1"}, True, None),
    ],
)
def test_claude_at_openrouter_gets_cache_markers_unasked(keys, claude, ttl):
    usual = {"model": "anthropic/claude-sonnet-5.6", "base_url": "https://openrouter.ai/api/v1"}
    settings = ProviderSettings(kind="openai", **usual | keys)
    assert (settings.serves_claude, settings.cache_ttl) == (claude, ttl)


def test_the_kind_can_decide_whether_claude_is_served():
    assert remote("anthropic").serves_claude
    assert not ProviderSettings(kind="local", model="claude-distill.gguf").serves_claude
