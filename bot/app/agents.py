"""Building the configured agents."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from bot.config.files import read_text
from bot.config.live import Config, Configured
from bot.config.persona import persona_warnings, read_persona, read_skills
from bot.config.settings import Settings
from bot.knowledge.library import Library
from bot.knowledge.tool import knowledge_tool
from bot.media.fitting import fit_tool_image
from bot.media.isolation import IsolatedConverter
from bot.texts.language import ENGLISH, speaking
from runtime.agents.agent import Agent
from runtime.agents.model import Cache, Model
from runtime.agents.prompt import system_prompt
from runtime.agents.spend import Meter
from runtime.providers import build_provider
from runtime.providers.list_prices import find_tariff
from runtime.providers.settings import ProviderSettings
from runtime.system.clock import SystemClock
from runtime.system.tasks import Supervisor
from runtime.tools import default_tools
from runtime.tools.base import Tool
from runtime.tools.box import Toolbox
from runtime.tools.builtin.skills import listing, skill_tool
from runtime.tools.finder import USEFULNESS
from runtime.tools.mcp import McpServers
from runtime.tools.settings import ToolAccess

log = logging.getLogger(__name__)

MCP_WAIT = 10.0

GetModel = Callable[[str], Awaitable[Model]]


class Models(Configured):
    """The providers that have been started. Each starts when it is first needed.

    A provider whose keys a reload changes starts anew. The old one stays open, for the turns and
    summaries that are under way with it.
    """

    def __init__(self, settings: Settings | Config, meter: Meter) -> None:
        super().__init__(settings)
        self._meter = meter
        self._started: dict[Model, ProviderSettings] = {}
        self._starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._uncommitted: set[Model] = set()  # started for a reload that may still be refused
        self._reloading = asyncio.Lock()

    async def get(self, name: str) -> Model:
        model = await self._model(name, self.settings.providers[name])
        self._uncommitted.discard(model)
        return model

    @asynccontextmanager
    async def reloading(self, settings: Settings) -> AsyncIterator[GetModel]:
        """Yield a `get` for the new settings' providers. The settings go live when the block ends.

        If the block fails, the settings stay as they were and the new providers are closed.
        """
        async with self._reloading:
            try:
                yield lambda name: self._model(name, settings.providers[name])
                self._config.swap(settings)
                self._uncommitted.clear()
            finally:
                refused, self._uncommitted = self._uncommitted, set()
                for model in refused:
                    del self._started[model]
                await asyncio.gather(*(model.provider.close() for model in refused))

    async def _model(self, name: str, keys: ProviderSettings) -> Model:
        if model := self._find(name, keys):  # without waiting for its successor's start
            return model
        async with self._starting[name]:
            return self._find(name, keys) or await self._start(name, keys)

    def _find(self, name: str, keys: ProviderSettings) -> Model | None:
        started = self._started.items()
        return next((model for model, own in started if model.name == name and own == keys), None)

    async def _start(self, name: str, keys: ProviderSettings) -> Model:
        meter, provider = self._meter, build_provider(name, keys, self.settings.data_dir)
        try:
            info, cache = await provider.start(), Cache.of(keys)
            tariff = await asyncio.to_thread(find_tariff, keys, self_hosted=info.self_hosted)
        except BaseException:
            await provider.close()
            raise
        model = Model(name, provider, info, meter.clock, cache, meter, keys.full_prices, tariff)
        self._started[model] = keys
        self._uncommitted.add(model)
        return model

    async def close(self) -> None:
        await asyncio.gather(*(model.provider.close() for model in self._started))


class Agents(Mapping[str, Agent]):
    """The current agents by name. A reload replaces them, and MCP servers' tools come and go."""

    def __init__(
        self,
        models: Models,
        servers: McpServers,
        tools: Sequence[Tool[Any]],
        library: Library | None = None,
    ) -> None:
        self.servers = servers
        self.library = library or Library(models.settings, SystemClock())
        self._models = models
        self._tools = tools
        self._without_mcp: dict[str, tuple[Agent, ToolAccess]] = {}
        self._with_mcp: dict[tuple[str, Model], Agent] = {}
        self._mcp_tools = servers.tools

    def __getitem__(self, name: str) -> Agent:
        return self._complete_agent(name, self._without_mcp[name][0].model)

    def _complete_agent(self, name: str, model: Model) -> Agent:
        """The agent with this model, and as many of its own and the servers' tools as fit."""
        if self._mcp_tools is not self.servers.tools:
            self._with_mcp, self._mcp_tools = {}, self.servers.tools
        if (name, model) not in self._with_mcp:
            agent, access = self._without_mcp[name]
            tools = agent.tools.for_agent(self._mcp_tools, access)
            self._with_mcp[name, model] = _with_model(agent, model, tools)
        return self._with_mcp[name, model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._without_mcp)

    def __len__(self) -> int:
        return len(self._without_mcp)

    async def configure(self, settings: Settings, names: Iterable[str]) -> None:
        """Make the settings and their agents live in one step, or neither. Raises `StartError`."""
        async with self._models.reloading(settings) as model:
            self._without_mcp = {name: await self._build(settings, name, model) for name in names}
            self._with_mcp = {}
        self.library.indexer.follow(self)
        for name, agent in self.items():
            _log_agent(name, agent)

    async def start(self, settings: Settings, name: str) -> None:
        """Build an agent on first need, unless it exists already. Raises `StartError`."""
        if name not in self._without_mcp:
            built = await self._build(settings, name, self._models.get)
            self._without_mcp.setdefault(name, built)
            self.library.indexer.follow(self)
            _log_agent(name, self[name])

    async def ready(self) -> None:
        """Just after the start, wait a little for the MCP servers' tools."""
        with suppress(TimeoutError):
            async with asyncio.timeout(MCP_WAIT):
                await self.servers.settled()

    async def on_provider(self, name: str, provider: str) -> Agent:
        """The agent with the provider that a chat chose. Raises `StartError`."""
        agent = self._complete_agent(name, await self._models.get(provider))
        summaries = agent.summary_model if agent.profile.compaction.provider else None
        return replace(agent, summary_model=summaries)

    async def _build(
        self, settings: Settings, name: str, model: GetModel
    ) -> tuple[Agent, ToolAccess]:
        keys = settings.agents[name]
        profile = settings.runtime_profiles[keys.runtime_profile]
        main = await model(keys.provider)
        prompt, tools = prompt_and_tools(
            settings, name, self._tools, with_tools=main.info.supports_tools, library=self.library
        )
        summaries = await model(profile.compaction.provider or keys.provider)
        fallbacks = tuple([await model(other) for other in keys.fallback])
        agent = Agent(prompt, main, profile, tools, keys.context_tokens, summaries, fallbacks)
        return replace(agent, warnings=persona_warnings(settings, name)), keys.tools


def prompt_and_tools(
    settings: Settings,
    name: str,
    more: Sequence[Tool[Any]] = (),
    *,
    with_tools: bool = True,
    library: Library | None = None,
) -> tuple[str, Toolbox]:
    """An agent's system prompt and tools. Raises `StartError`.

    A caller that only checks or measures them needs no `library`.
    """
    keys = settings.agents[name]
    compact = settings.runtime_profiles[keys.runtime_profile].compact_context
    prompt = system_prompt(keys.system_prompt, read_persona(keys.persona_dir), compact=compact)
    if with_tools and keys.tools.admits("load_skill") and (skills := read_skills(keys.persona_dir)):
        prompt = f"{prompt}\n\n{listing(skills)}".lstrip()
        more = [*more, skill_tool(skills, read_text)]
    if keys.knowledge_dirs:
        more = [*more, knowledge_tool(library or Library(settings, SystemClock()), name)]
    return prompt, default_tools(settings.tools).for_agent(more, keys.tools)


def _with_model(agent: Agent, model: Model, tools: Toolbox) -> Agent:
    tools = tools if model.info.supports_tools else Toolbox([])
    fallbacks = tuple(other for other in agent.fallbacks if other is not model)
    return replace(agent, model=model, tools=tools, fallbacks=fallbacks)


@asynccontextmanager
async def running_agents(
    settings: Settings | Config,
    names: Iterable[str],
    meter: Meter,
    tools: Sequence[Tool[Any]] = (),
    supervisor: Supervisor | None = None,
    library: Library | None = None,
) -> AsyncIterator[Agents]:
    """The named agents. Only the providers that they use are started."""
    async with AsyncExitStack() as stack:
        models = Models(settings, meter)
        settings = models.settings
        servers = McpServers(
            settings.mcp, meter.clock, partial(fit_tool_image, IsolatedConverter())
        )
        stack.push_async_callback(models.close)
        stack.push_async_callback(servers.close)
        servers.start(supervisor)
        agents = Agents(models, servers, tools, library)
        await agents.configure(settings, names)
        await stack.enter_async_context(
            agents.library.indexing(supervisor or Supervisor(meter.clock))
        )
        yield agents


def _log_agent(name: str, agent: Agent) -> None:
    limits, info = agent.limits(), agent.model.info
    tools = "" if info.supports_tools else "; it cannot call tools"
    log.info("Agent %s: %s, with a budget of %d tokens%s", name, info.model, limits.budget, tools)
    for warning in agent.warnings:
        with speaking(ENGLISH):  # a command in any chat may have started the agent
            log.warning("Agent %s: %s", name, warning)
    if limits.floor >= limits.budget:
        log.warning(
            "Agent %s: the system prompt and tools take %d tokens of a budget of %d, so it will "
            "remember nothing but the current turn. Raise max_context_tokens or context_window.",
            *(name, limits.floor, limits.budget),
        )
    if built_in := [tool for tool in agent.tools.held_back if tool in USEFULNESS]:
        log.warning(
            "Agent %s: tools may take %d tokens of a budget of %d, so these are held back: %s. "
            "Raise max_context_tokens or context_window to declare them.",
            *(name, agent.tool_share, limits.budget, ", ".join(built_in)),
        )
