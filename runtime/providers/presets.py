"""The common model servers, as `preset` names them."""

import re
from dataclasses import dataclass
from typing import Literal

from runtime.providers.form import USUAL, Form, Plain, Quirk


@dataclass(frozen=True, slots=True)
class Preset:
    """What is known of one server. It fills in the keys that a provider's table leaves out."""

    title: str
    base_url: str
    variable: str | None  # the environment variable of its key
    kind: str = "openai"
    hosted: bool = True  # false: the admin runs it, so it is free and may need no key
    slow: bool = False  # it may well run on a CPU
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    # Any of these would be learnt from a refusal; knowing it spares that call.
    form: Form = USUAL
    quirks: frozenset[Quirk] = frozenset()


PRESETS = {
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": Preset(
        "Google Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        quirks=frozenset({Quirk.SIGNATURE_ON_EVERY_CALL}),
    ),
    "deepseek": Preset(
        "DeepSeek",
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        quirks=frozenset({Quirk.REASONING_ON_EVERY_ANSWER}),
    ),
    "mistral": Preset(
        "Mistral",
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        form=frozenset({Plain.SHORT_CALL_IDS}),
    ),
    "groq": Preset(
        "Groq",
        "https://api.groq.com/openai/v1",
        "GROQ_API_KEY",
        max_tokens_field="max_completion_tokens",
        form=frozenset({Plain.NO_REASONING}),
    ),
    "xai": Preset("xAI", "https://api.x.ai/v1", "XAI_API_KEY"),
    # OLLAMA_API_KEY is for Ollama's cloud. The server itself takes no key.
    "ollama": Preset("Ollama", "http://localhost:11434/v1", None, hosted=False, slow=True),
    "lmstudio": Preset(
        "LM Studio", "http://localhost:1234/v1", "LM_API_TOKEN", hosted=False, slow=True
    ),
    "llamacpp": Preset(
        "llama.cpp", "http://localhost:8080/v1", "LLAMA_API_KEY", hosted=False, slow=True
    ),
    "vllm": Preset("vLLM", "http://localhost:8000/v1", "VLLM_API_KEY", hosted=False),
}


def preset_named(text: object) -> str | None:
    """The preset's name, however it is spelt: "LM Studio", "llama.cpp", "x-ai"."""
    name = re.sub(r"[-_. ]", "", str(text).lower())
    return name if name in PRESETS else None
