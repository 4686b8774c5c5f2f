"""`preset`. A test that calls a server gives the emulator's address in place of the preset's."""

import pytest

from bot.config.files import ConfigError
from bot.config.load import settings_from
from runtime.providers.presets import PRESETS
from tests.world import calling

HOSTED = [name for name, preset in PRESETS.items() if preset.hosted]


def provider(**keys):
    return settings_from({"providers": {"main": {"model": "m", **keys}}}).providers["main"]


@pytest.fixture
def every_key(monkeypatch):
    variables = [preset.variable for preset in PRESETS.values() if preset.variable]
    for variable in (*variables, "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(variable, f"from-{variable}")


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_takes_its_own_variable_unless_a_key_is_given(every_key, name):
    preset, keys = PRESETS[name], provider(preset=name)
    assert (keys.kind, keys.address) == ("openai", preset.base_url)
    assert keys.credential == (preset.variable and f"from-{preset.variable}")
    assert provider(preset=name, api_key="mine").credential == "mine"


@pytest.mark.parametrize("name", PRESETS)
def test_no_variable_goes_to_another_address(every_key, name):
    others = [PRESETS[other].base_url for other in HOSTED if other != name]
    if name in HOSTED:
        own = PRESETS[name].base_url
        others += [own.replace("https", "http"), "http://127.0.0.1:1/v1"]
    for address in (*others, "https://openrouter.ai.example.com/v1"):
        assert provider(preset=name, base_url=address).credential is None


def test_an_own_servers_variable_follows_it_within_the_network(every_key):
    for host in ("gpu:8000", "192.168.1.5:8000", "host.docker.internal"):
        keys = provider(preset="vllm", base_url=f"http://{host}/v1")
        assert keys.credential == "from-VLLM_API_KEY"


def test_without_a_preset_an_address_alone_takes_no_variable(every_key):
    assert provider(kind="openai", base_url=PRESETS["groq"].base_url).credential is None


@pytest.mark.parametrize("spelt", ["LM Studio", "lm-studio", "llama.cpp", "llama_cpp", "vLLM"])
def test_a_server_of_ones_own_needs_no_key_and_may_be_spelt_as_its_makers_do(spelt):
    assert provider(preset=spelt).is_self_hosted


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"preset": "groq"}, "api_key is missing; set it, or api_key_file, or GROQ_API_KEY"),
        ({"preset": "olama"}, 'Did you mean "ollama"?'),
        ({"preset": ["ollama", 1]}, "preset: must be"),
        ({"preset": "ollama", "kind": "local"}, "preset does not apply"),
        ({"preset": "deepseek", "kind": "anthropic"}, "remove kind"),
        ({"preset": "ollama", "model": None}, "name one that Ollama serves"),
    ],
)
def test_a_fault_is_named_once(keys, says):
    with pytest.raises(ConfigError) as error:
        provider(**keys)
    assert says in str(error.value)
    assert "\n" not in str(error.value)


def test_the_tables_own_keys_win():
    keys = provider(preset="groq", api_key="k", max_tokens_field="max_tokens")
    assert keys.max_tokens_field == "max_tokens"
    assert provider(preset="groq", api_key="k", kind="openai-responses").kind == "openai-responses"


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("groq", lambda body, _: "max_completion_tokens" in body and "max_tokens" not in body),
        ("mistral", lambda _, answer: len(answer["tool_calls"][0]["id"]) == 9),
        ("deepseek", lambda _, answer: answer["reasoning_content"] == ""),
        ("gemini", lambda _, answer: "google" in answer["tool_calls"][0]["extra_content"]),
    ],
)
async def test_known_quirks_are_met_without_a_refusal(world, name, shows):
    await world.start(provider={"preset": name})
    world.model.respond = calling(("list_files", {}))
    assert await world.ask("look") == "done"
    body = world.last.body
    assert shows(body, next(m for m in body["messages"] if m["role"] == "assistant"))
    assert world.model.refused == []
