"""An agent: a model, a prompt, tools and a runtime profile."""

from dataclasses import dataclass

from runtime.context.estimate import estimate_tokens
from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.model import Model
from runtime.section import Positive, Section
from runtime.tools.base import Toolbox

DEFAULT_WINDOW = 200_000
DEFAULT_OUTPUT_TOKENS = 8192
DEFAULT_PROMPT = (
    "You are a helpful assistant in a chat. Answer briefly, in plain text, in the language you "
    "are addressed in."
)


class AgentSettings(Section):
    provider: str = ""  # the loader fills in the only one, or else `main`
    runtime_profile: str = "default"
    system_prompt: str = DEFAULT_PROMPT
    context_tokens: Positive = DEFAULT_WINDOW


@dataclass(frozen=True, slots=True)
class Agent:
    settings: AgentSettings
    model: Model
    profile: Profile
    tools: Toolbox

    @property
    def window(self) -> int:
        return self.model.window or self.settings.context_tokens

    @property
    def output_tokens(self) -> int:
        """The room for an answer. Whatever is configured, half the window is left for input."""
        default = min(DEFAULT_OUTPUT_TOKENS, self.window // 4)
        return min(self.model.info.max_output_tokens or default, self.window // 2)

    def limits(self, scale: float = 1.0) -> Limits:
        budget = self.profile.budget(self.window - self.output_tokens)
        floor = estimate_tokens(self.settings.system_prompt) + self.tools.tokens
        return Limits(self.profile, budget, self.window, floor, scale)
