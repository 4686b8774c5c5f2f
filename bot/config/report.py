"""What a valid configuration amounts to, for `config check`."""

import sys
import time
from collections.abc import Iterator

from bot.config.mcp_files import FileServer
from bot.config.persona import persona_warnings
from bot.config.settings import Settings
from channels.settings import DiscordSettings
from runtime.context.compaction import Thresholds
from runtime.context.limits import Limits
from runtime.context.profile import Profile
from runtime.context.view import View
from runtime.providers.list_prices import find_tariff, is_free
from runtime.providers.settings import DEFAULT_LOCAL_MODEL, ProviderSettings

SAFE_SECRET = 16  # characters


def report(settings: Settings) -> Iterator[str]:
    yield "The configuration is valid."
    yield f"data_dir: {settings.data_dir}"
    if settings.store.url:
        yield "store: PostgreSQL"
    yield f"timezone: {settings.timezone}"
    yield f"admins: {_listed(settings.admins)}"
    for name, provider in settings.providers.items():
        usual = DEFAULT_LOCAL_MODEL if provider.kind == "local" else "no model named"
        yield f"provider {name}: {provider.kind}, {provider.model or usual}"
        if preset := provider.server:
            yield f"  preset {provider.preset}: {provider.address}"
            if preset.variable and not (provider.credential or provider.key_variable):
                yield f"  no key is sent: {preset.variable} is not for this address; set api_key"
        if (given := provider.prices) and (full := provider.full_prices):
            for key in (key for key, price in given if price is None):
                yield f"  prices.{key} is unset, so {getattr(full, key):g} is assumed"
        else:
            yield f"  price: {usual_price(provider)}"
    for name, agent in settings.agents.items():
        yield f"agent {name}: provider {agent.provider}, profile {agent.runtime_profile}"
        yield from (f"  {warning}" for warning in persona_warnings(settings, name))
    for name, profile in settings.runtime_profiles.items():
        yield (
            f"profile {name}: at most {profile.structured_cap} messages in chats and "
            f"{profile.raw_cap} in jobs, {profile.tool_iterations} tool iterations"
        )
        yield from (f"  {line}" for line in _limits(profile))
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
        for group, people in (getattr(channel, "group_allow_from", None) or {}).items():
            yield f"  in group {group}: people {_listed(people)}"
    if not settings.channels.configured():
        yield "channel: none, so `longthread run` opens a console chat"
    for name, server in settings.mcp.servers.items():
        origin = f", from {server.origin}" if isinstance(server, FileServer) else ""
        yield f"mcp server {name}: {server.transport if server.url else 'stdio'}{origin}"
    for job in settings.all_jobs:
        when = f"every {job.every:g} s" if job.every else job.cron or job.at
        when = when or " ".join((job.rrule or f"on POST /v1/triggers/{job.name}").split())
        yield f"job {job.name}: {when}, to {job.deliver_to}"
        if job.trigger and len(job.trigger.secret) < SAFE_SECRET:
            yield "  its secret is short enough to guess; `openssl rand -hex 16` makes a good one"


def usual_price(provider: ProviderSettings, *, self_hosted: bool = False) -> str:
    """What a provider without `prices` is taken to cost, in words."""
    if is_free(provider, self_hosted=self_hosted):
        return "free"
    if not (tariff := find_tariff(provider)):
        return "unknown"
    prices = tariff(time.time(), 0)
    return f"${prices.input:g} in and ${prices.output:g} out per million tokens, by the price list"


def _limits(profile: Profile) -> Iterator[str]:
    budget, rules = profile.budget(sys.maxsize), profile.compaction
    tokens = "what the window allows"
    tokens = tokens if budget == sys.maxsize else f"{budget} tokens, or less in a smaller window"
    results = profile.max_tool_result_chars
    yield f"both: a budget of {tokens}"
    yield f"both: tool results {f'cut at {results} characters' if results else 'of any length'}"
    yield (
        f"chats (structured path): whole turns are trimmed to {1 - profile.trim_headroom:.0%} "
        f"of the cap of {profile.structured_cap} or of the budget"
    )
    if rules.strategy == "off":
        yield "chats: no compaction"
    else:
        due = Thresholds.of(View(), Limits(profile, budget, budget, floor=0))
        fixed = rules.threshold_tokens or rules.strategy == "rules"
        size = f"{due.tokens} tokens" if fixed else "75% of the free budget"
        yield (
            f"chats: compaction by {rules.strategy} at {due.messages} messages or {size}, "
            f"keeping the last {min(rules.recent_keep, profile.structured_cap)} messages"
        )
    yield (
        f"jobs and ask (raw path): single messages are dropped at the cap of {profile.raw_cap} "
        "or at the budget, with no summary"
    )


def _listed(ids: frozenset[str]) -> str:
    return " ".join(sorted(ids)) or "none"
