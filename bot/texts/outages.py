"""The state of a provider or the database, and the admins' messages about it."""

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


def database_damaged(error: str) -> str:
    return gettext(
        "⚠️ My database is damaged, so some chats may fail. Stop me and restore it from a backup. "
        "The error: {error}"
    ).format(error=error)
