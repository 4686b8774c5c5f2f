"""Names in one table that must exist in another."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from bot.config.fields import suggestion
from bot.config.jobs import HEARTBEAT, HeartbeatSettings, JobSettings
from bot.config.keys import Location, dotted
from bot.config.settings import Settings
from runtime.address import Address
from runtime.providers.list_prices import find_tariff


def dangling_names(settings: Settings, *, prices: bool = True) -> Iterator[str]:
    def check(location: Location, name: str | None, section: str) -> Iterator[str]:
        known = getattr(settings, section)
        if name is not None and name not in known:
            hint = suggestion(name, known) or f" There is: {', '.join(known)}."
            missing = dotted((section, name)) if len(name) < 30 else f"{section}.<that name>"
            yield f"{dotted(location)}: there is no [{missing}].{hint}"

    for name, agent in settings.agents.items():
        yield from check(("agents", name, "provider"), agent.provider, "providers")
        for fallback in agent.fallback:
            yield from check(("agents", name, "fallback"), fallback, "providers")
        for choice in agent.choices or ():
            yield from check(("agents", name, "choices"), choice, "providers")
        profile = agent.runtime_profile
        yield from check(("agents", name, "runtime_profile"), profile, "runtime_profiles")
        if agent.persona_dir and not agent.persona_dir.is_dir():
            yield f"{dotted(('agents', name))}.persona_dir: there is no folder {agent.persona_dir}."
    channels = settings.channels.configured()
    for name, channel in channels.items():
        yield from check(("channels", name, "agent"), channel.agent, "agents")
    for name, chat in settings.chats.items():
        yield from check(("chats", name, "agent"), chat.agent, "agents")
    for name, rules in settings.runtime_profiles.items():
        place = ("runtime_profiles", name, "compaction", "provider")
        yield from check(place, rules.compaction.provider, "providers")
    if prices:
        yield from missing_prices(settings)
    senders: dict[Location, JobSettings | HeartbeatSettings] = {}
    taken = {HEARTBEAT} if settings.heartbeat else set()
    for number, job in enumerate(settings.jobs):
        senders["jobs", number] = job
        if job.name in taken:
            yield f'{dotted(("jobs", number))}.name: another job is called "{job.name}" too.'
        taken.add(job.name)
        if job.trigger and job.trigger.secret == settings.gateway.token:
            yield (
                f"{dotted(('jobs', number))}.trigger.secret: is the gateway's token too, which "
                "opens every chat. Give the job a secret of its own."
            )
        if job.at and not _is_in_calendar(job.at, job.timezone or settings.timezone):
            yield (
                f'{dotted(("jobs", number))}.at: the time of "{job.name}" lies outside the '
                "calendar, which runs from the year 1 to 9999 in UTC. Choose a nearer one."
            )
    if settings.heartbeat:
        senders[("heartbeat",)] = settings.heartbeat
    for location, sender in senders.items():
        yield from check((*location, "agent"), sender.agent, "agents")
        address = Address.parse(sender.deliver_to)
        if not address.is_local and address.platform not in channels:
            yield f"{dotted(location)}.deliver_to: there is no [channels.{address.platform}]."


def missing_prices(settings: Settings) -> Iterator[str]:
    limits = settings.limits
    if limits.daily_cost or limits.daily_cost_per_chat or limits.daily_cost_per_user:
        for name, provider in settings.providers.items():
            if not find_tariff(provider):
                yield (
                    f"{dotted(('providers', name))}.prices: is required by a cost cap, since this"
                    " model's price is unknown. Give them per million tokens, as"
                    " prices = { input = 3, output = 15 }, or 0 for a server of your own."
                )


def _is_in_calendar(at: datetime, zone: tzinfo) -> bool:
    try:
        at.replace(tzinfo=at.tzinfo or zone).astimezone(UTC).astimezone(zone)
    except OverflowError:
        return False
    return True
