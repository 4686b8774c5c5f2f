"""`longthread allow`, `ban` and `unban`."""

import asyncio

import click

from bot.app.data import opened_store
from bot.auth import client
from bot.auth.decisions import AccessDecisions
from bot.auth.ids import AccessRefused
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.cli.base import configured
from bot.commands.access import ACTIONS
from bot.config.settings import Settings
from channels.console import printable
from runtime.errors import StartError
from runtime.system.clock import SystemClock

BY_COMMAND_LINE = "console:cli"


@click.command()
@click.argument("person")
@configured
def allow(settings: Settings, person: str) -> None:
    """Let in PERSON, such as telegram:1001, and lift their ban."""
    click.echo(printable(asyncio.run(_decide(settings, "allow", person))))


@click.command()
@click.argument("person")
@configured
def ban(settings: Settings, person: str) -> None:
    """Shut out PERSON, whatever the allow lists say, and stop their jobs."""
    click.echo(printable(asyncio.run(_decide(settings, "ban", person))))


@click.command()
@click.argument("person")
@configured
def unban(settings: Settings, person: str) -> None:
    """Lift the ban on PERSON."""
    click.echo(printable(asyncio.run(_decide(settings, "unban", person))))


async def _decide(settings: Settings, action: str, person: str) -> str:
    try:
        return str((await client.call(settings, f"access/{action}", person=person))["message"])
    except client.NotRunning:
        return await _decide_here(settings, action, person)


async def _decide_here(settings: Settings, action: str, person: str) -> str:
    async with opened_store(settings, checked=False, alone=True) as store:
        people, clock = People(settings, store), SystemClock()
        await people.load()
        pairing = PairingRequests(store, clock, people.in_language_of)
        try:
            decisions = AccessDecisions(people, pairing, clock)
            return (await ACTIONS[action](decisions, person, BY_COMMAND_LINE)).message
        except AccessRefused as refusal:
            raise StartError(str(refusal)) from None
