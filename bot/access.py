"""Who may talk to the bot. Nobody may until the configuration says so."""

from bot.config.settings import Settings
from channels.base import Incoming
from channels.settings import EVERYONE, DiscordSettings


def is_admin(person: str, settings: Settings) -> bool:
    # Whoever has the console has the configuration and the data too, and the gateway's token
    # opens every chat.
    return person in settings.admins or person.startswith(("console:", "api:"))


def is_allowed(incoming: Incoming, settings: Settings) -> bool:
    person = incoming.message.sender
    if is_admin(person, settings):
        return True
    platform, _, user = person.partition(":")
    channel = settings.channels.configured()[platform]
    grants: list[tuple[frozenset[str], tuple[str, ...]]] = [(channel.allow_from, (user,))]
    if incoming.message.in_group:
        grants.append((channel.allow_chats, incoming.places))
        if isinstance(channel, DiscordSettings):
            grants.append((channel.allow_roles, incoming.roles))
    return any(
        ids and (EVERYONE in allowed or not allowed.isdisjoint(ids)) for allowed, ids in grants
    )
