"""Who may talk to the bot. Nobody may until the configuration says so."""

from collections.abc import Sequence

from bot.config.settings import Settings
from channels.base import Incoming
from channels.settings import EVERYONE, BaseChannelSettings, ChannelSettings, DiscordSettings
from runtime.address import API, CONSOLE, PersonId


def is_admin(person: str, settings: Settings) -> bool:
    # Whoever has the console has the configuration and the data too, and the gateway's token
    # opens every chat.
    return person in settings.admins or PersonId.parse(person).platform in (CONSOLE, API)


def is_allowed(incoming: Incoming, settings: Settings) -> bool:
    person = incoming.message.sender
    if is_admin(person, settings):
        return True
    sender = incoming.message.sender_id
    if not (channel := settings.channels.configured().get(sender.platform)):
        return False
    listed = people_in(incoming.places if shared_place(incoming) else (), channel)
    grants: list[tuple[frozenset[str], tuple[str, ...]]] = [(listed, (sender.user,))]
    if shared_place(incoming):
        grants.append((channel.allow_chats, incoming.places))
        if isinstance(channel, DiscordSettings):
            grants.append((channel.allow_roles, incoming.roles))
    return any(
        ids and (EVERYONE in allowed or not allowed.isdisjoint(ids)) for allowed, ids in grants
    )


def people_in(places: Sequence[str], channel: BaseChannelSettings) -> frozenset[str]:
    """Who is listed for a group with these ids, the nearest first; with none, for direct chats."""
    groups = channel.group_allow_from if isinstance(channel, ChannelSettings) else None
    if groups is None or not places:
        return channel.allow_from
    return next((groups[place] for place in (*places, EVERYONE) if place in groups), frozenset())


def lists_with(person: str, settings: Settings) -> list[str]:
    """The keys of their channel's table that list this person, by id or by "*"."""
    who = PersonId.parse(person)
    if not (channel := settings.channels.configured().get(who.platform)):
        return []
    groups = channel.group_allow_from if isinstance(channel, ChannelSettings) else None
    lists = {
        "allow_from": channel.allow_from,
        "group_allow_from": frozenset[str]().union(*(groups or {}).values()),
    }
    return [key for key, listed in lists.items() if listed & {EVERYONE, who.user}]


def shared_place(incoming: Incoming) -> str | None:
    """The chat's id as `allow_chats` would list it. None for a person's own direct chat."""
    place = incoming.places[0] if incoming.places else ""
    # The direct messages to a Telegram channel are no group, but all lie in one negative chat id.
    to_channel = place.startswith("-") and incoming.message.address.platform == "telegram"
    return place if place and (incoming.message.in_group or to_channel) else None
