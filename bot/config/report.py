"""What a valid configuration amounts to, for `config check`."""

from collections.abc import Iterator

from bot.config.settings import Settings
from channels.settings import DiscordSettings
from runtime.providers.settings import DEFAULT_LOCAL_MODEL


def report(settings: Settings) -> Iterator[str]:
    yield "The configuration is valid."
    yield f"data_dir: {settings.data_dir}"
    yield f"timezone: {settings.timezone}"
    yield f"admins: {_listed(settings.admins)}"
    for name, provider in settings.providers.items():
        yield f"provider {name}: {provider.kind}, {provider.model or DEFAULT_LOCAL_MODEL}"
    for name, agent in settings.agents.items():
        yield f"agent {name}: provider {agent.provider}, profile {agent.runtime_profile}"
    for name, profile in settings.runtime_profiles.items():
        yield (
            f"profile {name}: at most {profile.structured_cap} messages in chats and "
            f"{profile.raw_cap} in jobs, {profile.tool_iterations} tool iterations, "
            f"compaction {profile.compaction.strategy}"
        )
    for name, channel in settings.channels.configured().items():
        roles = (
            f", roles {_listed(channel.allow_roles)}"
            if isinstance(channel, DiscordSettings)
            else ""
        )
        yield (
            f"channel {name}: agent {channel.agent}, people {_listed(channel.allow_from)}, "
            f"chats {_listed(channel.allow_chats)}{roles}"
        )
    if not settings.channels.configured():
        yield "channel: none, so `longthread run` opens a console chat"
    for job in settings.all_jobs:
        when = f"every {job.every:g} s" if job.every else job.cron or job.at
        yield f"job {job.name}: {when}, to {job.deliver_to}"


def _listed(ids: frozenset[str]) -> str:
    return " ".join(sorted(ids)) or "none"
