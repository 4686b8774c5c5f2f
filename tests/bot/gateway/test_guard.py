"""Who gets in."""

import asyncio
import hmac
import logging

import aiohttp
import pytest

from bot.auth.client import call
from bot.config.load import settings_from
from bot.gateway import serving
from bot.gateway.auth import SIGNED_IN_FOR
from bot.gateway.server import Gateway
from runtime.errors import StartError
from runtime.store.lock import exclusive
from tests.bot.gateway.caller import BEARER, TOKEN


async def sign_in(api, token=TOKEN):
    return await api.request("POST", "/sign-in", {"Origin": api.origin}, data={"token": token})


async def cookie(api):
    return (await sign_in(api)).headers["Set-Cookie"].partition(";")[0]


async def well():
    return {"telegram": "starting", "store": None}


async def test_every_route_but_healthz_refuses_a_missing_or_wrong_token(api, world):
    await api.start()
    name = (await cookie(api)).partition("=")[0]
    wrong = [
        {},
        {"Accept": "text/html"},
        *({"Authorization": f"Bearer {text}"} for text in ("", TOKEN[:-1], TOKEN + "x", "é")),
        {"Authorization": f"Basic {TOKEN}"},
        *({"Cookie": f"{name}={v}", "Origin": api.origin} for v in (TOKEN, "9999999999.00", ".")),
    ]
    routes = list(world.daemon.app.gateway.app.router.routes())
    assert {"/", "/rpc", "/metrics", "/v1/chat"} < {route.resource.canonical for route in routes}
    for route in routes:
        path = route.resource.canonical.format(name="app.js", session_id="api:test")
        for headers in wrong:
            response = await api.request(route.method, path, headers, data={"token": "wrong"})
            assert response.status == (200 if path == "/healthz" else 401), (route, headers)
        is_refused = (await api.request(route.method, path)).status == 401
        assert is_refused == path.startswith("/v1/triggers/")  # which takes the job's own secret
    assert not world.model.requests


async def test_a_browser_gets_the_form_and_a_program_gets_json(api):
    await api.start()
    form = await api.request("GET", "/", {"Accept": "text/html"})
    assert b'action="/sign-in"' in form.content_bytes
    assert "default-src 'none'" in form.headers["Content-Security-Policy"]
    lapsed = await api.request("POST", "/sign-out", {"Accept": "text/html"})
    assert lapsed.content_bytes == form.content_bytes
    for method, path, headers, status in [
        ("GET", "/", {}, 401),
        ("GET", "/nowhere", {}, 401),
        ("GET", "/nowhere", BEARER, 404),
        ("GET", "/static/nothing.js", BEARER, 404),
        ("GET", "/v1/chat", BEARER, 405),
        ("GET", "/rpc", BEARER, 400),
    ]:
        response = await api.request(method, path, headers)
        assert (response.status, (await response.json())["error"]["code"]) == (status, status)


async def test_the_cookie_is_private_is_not_the_token_and_expires(api, world):
    await api.start()
    assert "Set-Cookie" not in (await sign_in(api, "wrong")).headers
    header = (await sign_in(api)).headers["Set-Cookie"]
    assert "HttpOnly" in header
    assert "SameSite=Strict" in header
    assert TOKEN not in header
    signed_in = {"Cookie": await cookie(api)}
    await world.restart()
    assert (await api.request("GET", "/", signed_in)).status == 200
    world.clock.advance(SIGNED_IN_FOR)
    assert (await api.request("GET", "/", signed_in)).status == 401


async def test_signing_out_voids_the_cookie_and_its_sockets_and_no_others(api, world):
    await api.start()
    first, elsewhere = [{"Cookie": await cookie(api), "Origin": api.origin} for _ in range(2)]
    again = await api.request("POST", "/sign-in", first, data={"token": TOKEN})
    second = first | {"Cookie": again.headers["Set-Cookie"].partition(";")[0]}
    ended, *kept = [await api.connect(headers) for headers in (first, elsewhere, BEARER)]
    await api.request("POST", "/sign-out", second)
    await ended.reader
    for socket in kept:
        assert await socket.call("daemon/ping") == {}
    await world.restart()
    for headers, status in (first, 401), (second, 401), (elsewhere, 200):
        assert (await api.request("GET", "/", headers)).status == status


async def test_a_socket_ends_with_its_cookie(api, world):
    await api.start()
    headers = {"Cookie": await cookie(api), "Origin": api.origin}
    asking, listening = await api.connect(headers), await api.connect(headers)
    await listening.call("session/subscribe", session_id="*")
    world.clock.advance(SIGNED_IN_FOR)
    await asking.send("session/list")
    await api.chat("hello")
    await asyncio.gather(asking.reader, listening.reader)
    assert (len(asking.frames), len(listening.frames)) == (0, 1)


async def test_a_cookie_of_the_release_still_signs_in_and_can_be_signed_out(api, world):
    await api.start()
    name, until = (await cookie(api)).partition("=")[0], int(world.clock.now()) + 60
    signature = hmac.new(TOKEN.encode(), f"cookie {until}".encode(), "sha256").hexdigest()
    headers = {"Cookie": f"{name}={until}.{signature}", "Origin": api.origin}
    assert (await api.request("GET", "/", headers)).status == 200
    await api.request("POST", "/sign-out", headers)
    assert (await api.request("GET", "/", headers)).status == 401


async def test_a_new_token_signs_everyone_out(api, world):
    await api.start()
    signed_in = {"Cookie": await cookie(api)}
    await world.stop()
    await api.start(gateway={"token": "a-new-one"})
    assert (await api.request("GET", "/", signed_in)).status == 401


async def test_the_cookie_acts_only_from_our_own_origin(api):
    await api.start(gateway={"origins": ["https://bot.example.org/"]})
    signed_in = await cookie(api)
    for origin, status in [
        (api.origin, 200),
        ("https://bot.example.org", 200),
        ("http://127.0.0.1:1", 403),
        ("https://example.org", 403),
        ("null", 403),
        (None, 401),
    ]:
        headers = {"Cookie": signed_in} | ({"Origin": origin} if origin else {})
        response = await api.request("POST", "/v1/chat", headers, json={"message": "hi"})
        assert response.status == status
        if status == 200:
            assert await (await api.connect(headers)).call("pairing/list") == []
        else:
            with pytest.raises(aiohttp.WSServerHandshakeError, match=str(status)):
                await api.connect(headers)


async def test_a_malformed_request_puts_no_token_in_the_log(api, world, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    await api.start()
    reader, writer = await asyncio.open_connection("127.0.0.1", world.port)
    writer.write(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
    assert b" 400 " in await reader.readline()
    writer.close()
    assert TOKEN not in caplog.text


async def test_while_the_model_loads_health_and_metrics_answer_and_the_rest_says_so(api, world):
    settings = settings_from(world.config(gateway={"token": TOKEN}))
    with exclusive(world.data, "daemon"):
        async with Gateway(settings, world.clock, well).listening():
            checks = {"telegram": "starting", "store": "ok"}
            assert await world.health() == (503, {"ok": False, "checks": checks})
            metrics = await api.request("GET", "/metrics")
            assert b'longthread_channel_up{channel="telegram"} 0.0' in metrics.content_bytes
            assert "starting" in (await api.chat("hi", status=503))["error"]["message"]
            with pytest.raises(StartError, match="starting"):
                await call(settings, "jobs/run", name="digest")


async def test_serving_alone_still_serves_health(world):
    async with serving(settings_from(world.config()).gateway, well):
        assert (await world.health())[0] == 503
