"""An agent: a model, a prompt, tools and a runtime profile."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from runtime.agents.model import Model
from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.system.section import Positive, Section, Words, as_list
from runtime.tokens import estimate_tokens
from runtime.tools.box import Toolbox
from runtime.tools.settings import ToolAccess

DEFAULT_WINDOW = 200_000
DEFAULT_OUTPUT_TOKENS = 8192
BUILT_IN_TOOL_TOKENS = 1400  # room for all built-in tools, `find_tools`, and a tool that it finds


class AgentSettings(Section):
    """`[agents.<name>]`."""

    provider: str = ""  # unset: the only provider, or else `main`
    fallback: Words = ()
    runtime_profile: str = "default"
    system_prompt: str | None = None
    persona_dir: Path | None = None
    context_tokens: Positive = DEFAULT_WINDOW
    tools: ToolAccess = ToolAccess()
    choices: Words | None = None  # the providers that /model offers; unset: all
    knowledge_dirs: Annotated[tuple[Path, ...], BeforeValidator(as_list)] = ()


@dataclass(frozen=True, slots=True)
class Agent:
    """All that a turn needs to call a model, and the token limits that follow from it.

    `bot.app.agents` builds one for each `[agents.<name>]`.
    """

    system_prompt: str
    model: Model
    profile: Profile
    tools: Toolbox
    context_tokens: int = DEFAULT_WINDOW  # the window, if the model's is not known
    summary_model: Model | None = None
    fallbacks: tuple[Model, ...] = ()
    warnings: tuple[str, ...] = ()  # about its prompt, for the log and `/context`

    def __post_init__(self) -> None:
        # Tools are fitted here, so that a `replace` with a fallback's or a summariser's model fits
        # them to that model's window too.
        object.__setattr__(self, "tools", self.tools.within(self.tool_share))

    @property
    def window(self) -> int:
        return self.model.window or self.context_tokens

    @property
    def output_tokens(self) -> int:
        """The room for an answer. Whatever is configured, half the window is left for input."""
        default = min(DEFAULT_OUTPUT_TOKENS, self.window // 4)
        return min(self.model.info.max_output_tokens or default, self.window // 2)

    @property
    def budget(self) -> int:
        return self.profile.budget(self.window - self.output_tokens)

    @property
    def tool_share(self) -> int:
        """What tool definitions may take: a quarter of the budget, or up to half of a small one."""
        budget = self.budget
        return max(budget // 4, min(BUILT_IN_TOOL_TOKENS, budget // 2))

    def summariser(self, outages: int) -> "Agent":
        """The agent as it writes a summary, going on to the next fallback after each outage."""
        models = self.summary_model or self.model, *self.fallbacks
        return replace(self, model=models[outages % len(models)])

    @property
    def prune_after(self) -> float | None:
        """Idle seconds after which old tool results are pruned, or None if they never are."""
        cache, rules = self.model.cache, self.profile.context_pruning
        if cache and (rules.mode == "cache-ttl" if rules.mode else cache.prunes_by_default):
            return rules.ttl or cache.ttl
        return None

    def limits(self, scale: float = 1.0) -> Limits:
        tools = self.tools.within(self.tool_share)  # an overflow may have shown a smaller window
        floor = estimate_tokens(self.system_prompt) + tools.most_tokens
        return Limits(self.profile, self.budget, self.window, floor, scale)
