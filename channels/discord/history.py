"""Reads a channel's past over REST, in the shape that the gateway would have given it."""

import logging
from typing import Any

import discord

from channels.discord.backlog import Arrival
from channels.discord.client import UNREADABLE, Client, is_refusal
from channels.discord.incoming import read_message

log = logging.getLogger(__name__)

PAGE = 100


class Closed(Exception):
    """Discord will not show this channel's history to the bot."""


class History:
    """Pages through one channel's messages for `Backfill`, and looks up their authors' roles."""

    def __init__(self, client: Client, channel: int, server: int | None) -> None:
        self._client = client
        self._channel = channel
        self._server = server
        self._members: dict[int, Any] = {}

    async def page(self, after: int) -> list[Arrival]:
        """The next messages, oldest first. A page with fewer than `PAGE` is the last."""
        try:
            page = await self._client.http.logs_from(self._channel, PAGE, after=after)
        except discord.HTTPException as error:
            if is_refusal(error) or error.status == 404:
                raise Closed(error.text[:100]) from error
            raise
        if not isinstance(page, list):
            raise TypeError("the answer is not a list of messages")
        if not page and self._lacks_permission():  # Discord then answers with an empty list
            raise Closed("no Read Message History permission")
        ordered = sorted(page, key=lambda raw: int(raw["id"]))
        return [await self._read(dict(raw)) for raw in ordered]

    def _lacks_permission(self) -> bool:
        channel = self._client.get_channel(self._channel)
        if isinstance(channel, discord.Thread):
            channel = channel.parent
        if not isinstance(channel, discord.abc.GuildChannel) or not channel.guild.me:
            return False
        return not channel.permissions_for(channel.guild.me).read_message_history

    async def _read(self, raw: dict[str, Any]) -> Arrival:
        if self._server:
            raw["guild_id"] = self._server
        # Parse twice: then only a person's message costs a member lookup, and a failed lookup is
        # not mistaken for an unreadable message.
        arrival = self._parse(raw)
        if self._server and arrival.incoming:
            member = await self._member(self._server, int(raw["author"]["id"]))
            return self._parse(raw | {"member": member}) if member else arrival
        return arrival

    def _parse(self, raw: dict[str, Any]) -> Arrival:
        incoming = None
        try:
            incoming = read_message(self._client.parse_message(raw), self._client.own_id)
        except UNREADABLE as error:
            log.warning("Discord: skipped message %s, unreadable: %r", raw["id"], error)
        return Arrival(self._channel, int(raw["id"]), incoming)

    async def _member(self, server: int, person: int) -> Any:
        """The person's roles and nickname, or None if they have left the server."""
        if person not in self._members:
            try:
                member = await self._client.http.get_member(server, person)
            except discord.HTTPException as error:
                if not is_refusal(error):
                    raise
                self._members[person] = None
            else:
                if not isinstance(member, dict):
                    raise TypeError("the answer is not a member")
                self._members[person] = member
        return self._members[person]
