"""A person's places and roles in a server, as Discord has them now."""

import discord
from discord.http import Route

from channels.discord.client import Client
from channels.membership import Membership


async def look_up(client: Client, channel: int, user: int) -> Membership:
    """Bypasses the library's retries, since the caller has a fallback for an outage."""
    # The cache is empty until the gateway has connected, and never holds an archived thread.
    if cached := client.get_channel(channel):
        parent = cached.parent_id if isinstance(cached, discord.Thread) else None
        server = None if isinstance(cached, discord.abc.PrivateChannel) else cached.guild.id
    else:
        found = await client.unqueued(Route("GET", "/channels/{id}", id=channel))
        # The parent of any other channel is its category, which allow-lists do not use.
        parent = found["parent_id"] if "thread_metadata" in found else None
        server = found.get("guild_id")
    if not server:
        return Membership((str(channel),))
    route = Route("GET", "/guilds/{server}/members/{user}", server=server, user=user)
    roles = (await client.unqueued(route))["roles"]
    return Membership(tuple(str(p) for p in (channel, parent, server) if p), tuple(roles))
