"""Building the configured agents."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from bot.config.settings import Settings
from runtime.agent import Agent
from runtime.clock import Clock
from runtime.model import Model
from runtime.providers import build_provider
from runtime.tools import default_tools
from runtime.tools.base import Toolbox

log = logging.getLogger(__name__)


@asynccontextmanager
async def running_agents(
    settings: Settings, names: Iterable[str], clock: Clock
) -> AsyncIterator[dict[str, Agent]]:
    """The named agents. Only the providers that they use are started."""
    wanted = {name: settings.agents[name] for name in names}
    async with AsyncExitStack() as stack:
        models = {}
        for name in sorted({agent.provider for agent in wanted.values()}):
            provider = build_provider(name, settings.providers[name], settings.data_dir)
            stack.push_async_callback(provider.close)
            models[name] = Model(name, provider, await provider.start(), clock)
        agents = {}
        for name, agent in wanted.items():
            model, profile = (
                models[agent.provider],
                settings.runtime_profiles[agent.runtime_profile],
            )
            tools = default_tools() if model.info.supports_tools else Toolbox([])
            agents[name] = Agent(agent, model, profile, tools)
            _announce(name, agents[name])
        yield agents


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
