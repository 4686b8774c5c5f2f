"""nanobot's models, and the server that it would pick for each."""

from bot.migration.old_bot import OldBot
from bot.migration.providers import OldModel, add_provider, choose_providers
from bot.migration.source import Keys, NotCarried, folded

_USUAL_MODEL = "anthropic/claude-opus-4-5"
_USUAL_WINDOW, _USUAL_OUTPUT = 200_000, 8192  # written into every file, whatever the model
_GATEWAYS = ("openrouter", "huggingface", "aihubmix", "siliconflow", "volcengine", "modelscope")
_LOCAL = ("vllm", "ollama", "lmstudio")
# By server, the words in a model's name that pick it, beside the server's own name.
_FAMILIES = {
    "anthropic": ("claude",),
    "openai": ("gpt",),
    "gemini": ("gemma",),
    "zhipu": ("glm", "zai"),
    "dashscope": ("qwen",),
    "moonshot": ("kimi",),
    "mistral": ("magistral", "ministral", "codestral", "devstral"),
}
_BY_SIGN_IN = ("openaicodex", "githubcopilot", "xaigrok")


def add_models(old: OldBot, config: Keys) -> None:
    agent, servers = config.table("agents", "defaults"), config.table("providers")
    presets = config.table("modelPresets").tables()
    chosen = [presets.get(agent.text("modelPreset"), agent)]
    for fallback in agent.raw("fallbackModels") or ():
        if isinstance(fallback, dict):
            chosen.append(Keys(fallback, config.variables))
        elif fallback in presets:
            chosen.append(presets[fallback])
    names, used = [], set()
    for keys in [*chosen, *presets.values()]:  # a preset becomes a choice for /model
        with old.carrying(f"the model {keys.raw('model') or _USUAL_MODEL}"):
            used.add(folded(server := _server(keys, servers)))
            name = add_provider(old, _model(old, keys, server, servers.table(server)))
            names += [name] if keys in chosen else []
    choose_providers(old, "default", names)
    for server, keys in servers.tables().items():
        if folded(server) not in used and _is_set_up(keys):
            old.leave(f"the provider {server}", "no model of it is named")
        keys.skip()


def _is_set_up(keys: Keys) -> bool:
    return bool(keys.raw("apiKey") or keys.raw("apiBase"))


def _server(keys: Keys, servers: Keys) -> str:
    if (named := keys.text("provider", "auto")) != "auto":
        return named
    model = keys.text("model", _USUAL_MODEL).lower()
    prefix = model.partition("/")[0] if "/" in model else ""
    if folded(prefix) in _BY_SIGN_IN or folded(prefix) in _LOCAL:
        return prefix

    def rank(server: str) -> tuple[bool, ...]:
        name = folded(server)
        by_word = any(word in folded(model) for word in (name, *_FAMILIES.get(name, ())))
        return name == folded(prefix), by_word, name in _LOCAL, name == "custom", name in _GATEWAYS

    ready = [server for server, keys in servers.tables().items() if _is_set_up(keys)]
    if not ready:
        raise NotCarried("no provider has a key or an address")
    return max(ready, key=rank)


def _model(old: OldBot, keys: Keys, server: str, at: Keys) -> OldModel:
    model = keys.text("model", _USUAL_MODEL)
    prefix, _, rest = model.partition("/")
    # OpenRouter has models of its own, such as openrouter/auto.
    is_route = folded(prefix) == folded(server) and (prefix != "openrouter" or "/" in rest)
    if rest and is_route and server != "nvidia":
        model = rest
    if server == "aihubmix":
        model = model.rpartition("/")[2]
    if at.raw("extraQuery"):
        old.leave(at.named("extraQuery"), "Longthread adds no query to a provider's address")
    window, output = keys.number("contextWindowTokens"), keys.number("maxTokens")
    kinds = {"chat_completions": "openai", "responses": "openai-responses"}
    speaks_anthropic = folded(server) in ("kimicoding", "minimaxanthropic")
    more = {"headers": at.pairs("extraHeaders"), "extra_body": at.raw("extraBody")}
    return OldModel(
        server,
        model,
        at.text("apiKey"),
        at.text("apiBase"),
        "anthropic" if speaks_anthropic else kinds.get(at.text("apiType"), ""),
        None if window == _USUAL_WINDOW else window,
        None if output == _USUAL_OUTPUT else output,
        keys.text("reasoningEffort"),
        more | {"proxy": at.text("proxy")},
    )
