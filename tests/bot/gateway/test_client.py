"""The token, and the command line's way to a running daemon."""

import logging

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.auth.client import NotRunning, call
from bot.auth.pairing import PairingRequests
from bot.config.load import settings_from
from runtime.errors import StartError
from runtime.messages import Inbound
from runtime.store.sql.store import SqliteStore
from tests.world import STRANGER

PERSON = f"telegram:{STRANGER}"


async def knock(world, name="Sam"):
    store = await SqliteStore.open(world.data / "longthread.db", world.clock)
    request = await PairingRequests(store, world.clock).open(
        Inbound("k", PERSON, PERSON, name, "hi", 0)
    )
    await store.close()
    return request.code


async def test_the_token_is_made_once_kept_privately_and_never_logged(world, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    await world.start()
    path = world.data / "gateway.token"
    token = path.read_text().strip()
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    await world.restart()
    assert (path.read_text().strip(), path.stat().st_mode & 0o777) == (token, 0o600)
    assert len(token) > 40
    assert token not in caplog.text


async def test_a_configured_token_is_not_written_down_and_a_wrong_one_is_named(world):
    await world.start(gateway={"token": "the-right-one"})
    assert not (world.data / "gateway.token").exists()
    with pytest.raises(StartError, match="refused the gateway's token"):
        await call(settings_from(world.config(gateway={"token": "another"})), "jobs/run", name="x")


async def test_pairing_is_approved_and_revoked(world):
    await world.start()
    settings, code = settings_from(world.config()), await knock(world)
    assert (await call(settings, "pairing/approve", code=code))["person"] == PERSON
    assert world.rows("SELECT person FROM pairings WHERE approved_at") == [(PERSON,)]
    assert (await call(settings, "pairing/revoke", person=PERSON))["name"] == "Sam"
    with pytest.raises(StartError, match="No request with that code"):
        await call(settings, "pairing/approve", code=code)


async def test_another_program_on_the_port_hears_nothing(world):
    heard = []

    async def listen(request):
        heard.append(request)
        return web.Response()

    async with RawTestServer(listen) as other:
        settings = settings_from(world.config(gateway={"port": other.port}))
        with pytest.raises(NotRunning):
            await call(settings, "pairing/revoke", person=PERSON)
        await world.start()
        with pytest.raises(StartError, match="not paired"):
            await call(settings, "pairing/revoke", person=PERSON)
        await world.stop()
        with pytest.raises(NotRunning):
            await call(settings, "pairing/revoke", person=PERSON)
    assert not heard
