"""`longthread pairing`."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import TypeVar

import click

from bot.app.data import has_database, opened_store
from bot.auth import client
from bot.auth.access import lists_with
from bot.auth.claim import claim_code
from bot.auth.pairing import PairingRequests
from bot.auth.people import People
from bot.cli.base import configured
from bot.cli.session_text import moment
from bot.config.settings import Settings
from bot.texts.pairing import TOLD_LATER
from runtime.errors import StartError
from runtime.store.pairings import Pairing
from runtime.system.clock import SystemClock

T = TypeVar("T")


@click.group()
def pairing() -> None:
    """List, approve and revoke pairings."""


@pairing.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@configured
def list_(settings: Settings, as_json: bool) -> None:
    """Show who waits for approval, and who was approved."""
    found = _with_requests(settings, PairingRequests.all, read_only=True) or []
    if as_json:
        click.echo(json.dumps([asdict(each) for each in found], indent=2))
    elif not found:
        click.echo("Nobody is waiting or paired. A stranger gets a code by writing to the bot.")
    else:
        width = max(len(each.person) for each in found)
        click.echo(f"STATE    CODE    {'PERSON':{width}}  {'SINCE':19}  NAME")
        for each in found:
            state = "paired   -     " if each.approved_at else f"waiting  {each.code}"
            since = moment(each.approved_at or each.asked_at, settings.timezone)
            click.echo(f"{state}  {each.person:{width}}  {since}  {_name(each)}")


@pairing.command()
@click.argument("code")
@configured
def approve(settings: Settings, code: str) -> None:
    """Let in the person who was given CODE."""
    code, told = code.strip().upper(), "They have been told."
    if asked := _with_requests(settings, lambda requests: requests.waiting(code), read_only=True):
        try:
            asyncio.run(client.call(settings, "pairing/approve", code=code))
        except client.NotRunning:
            asked = _with_requests(settings, lambda requests: requests.approve(code))
            told = TOLD_LATER
    if not asked:
        raise StartError(
            f"No request in {settings.data_dir} has that code. A code lasts an hour, and "
            "`longthread pairing list` shows those that wait."
        )
    click.echo(f"Approved {asked.person}, {_name(asked)}. {told}")
    if claim := claim_code(settings):
        click.echo(f"There is no admin yet. If this is you, send the bot /claim {claim}")


@pairing.command()
@click.argument("person")
@configured
def revoke(settings: Settings, person: str) -> None:
    """Shut out a paired PERSON, such as telegram:1001. Given a code, drop that request."""
    if not (gone := _with_requests(settings, lambda requests: requests.revoke(person))):
        if paired := _with_requests(
            settings, lambda requests: requests.approved_under(person), read_only=True
        ):
            raise StartError(
                f"That request was already approved, and {paired.person} stays paired. "
                f"`longthread pairing revoke {paired.person}` shuts them out."
            )
        raise StartError(
            "There is no such pairing. Name a person, as in telegram:1001, or a code; "
            "`longthread pairing list` shows both."
        )
    click.echo(f"Revoked {gone.person}, {_name(gone)}.")
    if gone.person in settings.admins:
        click.echo("The configuration still allows them, by admins.")
    elif lists := lists_with(gone.person, settings):
        click.echo(f"The configuration still allows them, by {' and '.join(lists)}.")
        click.echo(f"`longthread ban {gone.person}` shuts them out all the same.")


def _with_requests(
    settings: Settings, act: Callable[[PairingRequests], Awaitable[T]], *, read_only: bool = False
) -> T | None:
    async def run() -> T:
        async with opened_store(settings, checked=False, read_only=read_only) as store:
            people = People(settings, store)
            if not read_only:  # a welcome is in its reader's language
                await people.load()
            return await act(PairingRequests(store, SystemClock(), people.in_language_of))

    return asyncio.run(run()) if has_database(settings) else None


def _name(entry: Pairing) -> str:
    """A stranger chose the name. `repr` escapes what could steer a terminal or reorder its line."""
    return repr(entry.name)
