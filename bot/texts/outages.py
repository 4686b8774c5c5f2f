"""A provider's state, and the admins' messages about it."""

from bot.texts.language import gettext, lazy
from runtime.agents.health import ProviderState, ProviderStatus

_STATES = {
    ProviderState.UP: lazy("Provider {name}: answering"),
    ProviderState.DOWN: lazy("Provider {name}: failing"),
    ProviderState.UNKNOWN: lazy("Provider {name}: not called yet"),
}


def changed(status: ProviderStatus) -> str:
    if status.state is ProviderState.UP:
        return gettext("✅ The provider {name} is back.").format(name=status.name)
    return gettext(
        "⚠️ The provider {name} is failing. I'll tell you when it is back. The error: {error}"
    ).format(name=status.name, error=status.error)


def state(status: ProviderStatus) -> str:
    return _STATES[status.state].format(name=status.name)


def last_error(status: ProviderStatus, when: str) -> str:
    return gettext("Its last error ({when}): {error}").format(when=when, error=status.error)
