"""What a running daemon takes from a changed file, and what has to wait for a restart."""

from bot.config.files import ConfigError
from bot.config.names import dangling_names
from bot.config.settings import Settings
from channels.settings import BaseChannelSettings, ChannelSettings

_LIVE = ("admins", "language", "agents", "runtime_profiles", "chats", "jobs", "heartbeat")
_GRANTS = ("allow_from", "allow_chats", "allow_roles")


def reloaded(running: Settings, read: Settings) -> tuple[Settings, list[str]]:
    """The settings to go on with, and the sections whose changes wait. Raises `ConfigError`."""
    channels = {
        name: _channel(channel, getattr(read.channels, name))
        for name, channel in running.channels.configured().items()
    }
    # A changed provider runs beside its old self, and a model in memory may not fit twice.
    fixed = {
        name: keys
        for name, keys in running.providers.items()
        if name not in read.providers or not keys.is_remote
    }
    merged = running.model_copy(
        update={name: getattr(read, name) for name in _LIVE}
        | {
            "channels": running.channels.model_copy(update=channels),
            "providers": read.providers | fixed,
        }
    )
    if faults := [*dangling_names(merged)]:
        raise ConfigError(*faults, "A new channel or a change to [limits] needs a restart.")
    return merged, [name for name, value in read if value != getattr(merged, name)]


def _channel(running: BaseChannelSettings, read: BaseChannelSettings | None) -> BaseChannelSettings:
    """The running channel with the new file's access rules and agent.

    A channel that was removed from the file runs on, but its lists admit nobody.
    """
    grants = [key for key in _GRANTS if hasattr(running, key)]
    by_group = ["group_allow_from"] if isinstance(running, ChannelSettings) else []
    if read is None:
        closed = {"agent": "default", "pairing": False}
        empty = dict.fromkeys(grants, frozenset[str]()) | dict.fromkeys(by_group)
        return running.model_copy(update=closed | empty)
    live = [*grants, *by_group, "agent", "pairing"]
    return running.model_copy(update={key: getattr(read, key) for key in live})
