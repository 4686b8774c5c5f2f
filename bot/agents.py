"""Building the configured agents."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bot.config.files import read_text
from bot.config.settings import Settings
from runtime.agent import Agent
from runtime.errors import StartError
from runtime.model import Cache, Model
from runtime.prompt import PERSONA_FILES, system_prompt
from runtime.providers import build_provider
from runtime.spend import Meter
from runtime.tools import default_tools
from runtime.tools.box import Toolbox

log = logging.getLogger(__name__)


@asynccontextmanager
async def running_agents(
    settings: Settings, names: Iterable[str], meter: Meter
) -> AsyncIterator[dict[str, Agent]]:
    """The named agents. Only the providers that they use are started."""
    wanted = {name: settings.agents[name] for name in names}
    async with AsyncExitStack() as stack:
        models: dict[str, Model] = {}

        async def model(name: str) -> Model:
            if name not in models:
                keys = settings.providers[name]
                provider = build_provider(name, keys, settings.data_dir)
                stack.push_async_callback(provider.close)
                info, cache = await provider.start(), Cache.of(keys)
                models[name] = Model(name, provider, info, meter.clock, cache, meter, keys.prices)
            return models[name]

        agents = {}
        for name, agent in wanted.items():
            profile = settings.runtime_profiles[agent.runtime_profile]
            persona = read_persona(agent.persona_dir)
            prompt = system_prompt(agent.system_prompt, persona, compact=profile.compact_context)
            main = await model(agent.provider)
            summaries = await model(profile.compaction.provider or agent.provider)
            tools = default_tools() if main.info.supports_tools else Toolbox([])
            fallbacks = tuple([await model(other) for other in agent.fallback])
            window = agent.context_tokens
            agents[name] = Agent(prompt, main, profile, tools, window, summaries, fallbacks)
            _announce(name, agents[name])
        yield agents


def read_persona(folder: Path | None) -> dict[str, str]:
    persona = {}
    for file in (folder / name for name in PERSONA_FILES) if folder else ():
        try:
            if file.exists():
                persona[file.name] = read_text(file)
        except ValueError as error:
            raise StartError(f"The persona file {file} {error}.") from None
    return persona


def _announce(name: str, agent: Agent) -> None:
    limits, info = agent.limits(), agent.model.info
    tools = "" if info.supports_tools else "; it cannot call tools"
    log.info("Agent %s: %s, with a budget of %d tokens%s", name, info.model, limits.budget, tools)
    if limits.floor >= limits.budget:
        log.warning(
            "Agent %s: the system prompt and tools take %d tokens of a budget of %d, so it will "
            "remember nothing but the current turn. Raise max_context_tokens or context_window.",
            *(name, limits.floor, limits.budget),
        )
