import asyncio
import gzip
import json
import tracemalloc
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.media.readable import decoded, shown_text
from runtime.tools.box import Toolbox
from runtime.tools.builtin.addresses import may_connect
from runtime.tools.builtin.fetch import Fetcher
from runtime.tools.settings import FetchSettings
from tests.fakes.site import FakeResolver, FakeSite
from tests.fakes.waiting import until
from tests.runtime.tools.using import box, call, lingering

OUTER, INNER = "127.0.0.1", "127.0.0.2"  # the first is listed, and stands in for a public site
STORY = "The river rose by a metre overnight, and the ferry stayed at the quay until noon. " * 5
ARTICLE = f"""<html><head><title>Flood</title><script>var x = "<p>code</p>"</script></head><body>
<nav><a href="/">Home page</a></nav><article><h1>High water</h1><p>{STORY}</p>
<p>See <a href="/map">the map</a> &amp; tides.</p></article></body></html>"""


@pytest.fixture
async def site():
    async with FakeSite() as site:
        yield site


@pytest.fixture
async def inner(site):
    try:
        made = await FakeSite(INNER, site.port).__aenter__()
    except OSError:
        pytest.skip("this system has one loopback address")
    made.page("/", "internal")
    yield made
    await made.__aexit__()


def fetcher(names=None, allow_private=(OUTER,), **keys):
    settings = FetchSettings(allow_private=allow_private, **keys)
    tools = Toolbox([Fetcher(settings, FakeResolver(names or {})).tool()])
    return lambda url: call(tools, "web_fetch", url=url)


@pytest.mark.parametrize(
    "address",
    "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.0.0.100 192.168.1.1 "  # noqa: SIM905
    "198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::10.1.2.3 ::ffff:0:a01:203 64:ff9b:1::1 "
    "2001::1 2002:a01:203:: fc00::1 fe80::1%lo fec0::1 ff0e::1".split(),
)
def test_these_are_not_public(address):
    assert not may_connect("a.test", address, ())


def test_public_addresses_and_listed_places_are_admitted():
    assert all(may_connect("a.test", address, ()) for address in ("11.0.0.1", "2a00::1"))
    listed = FetchSettings(allow_private=["Wiki.test", "10.1.0.0/16", "fd00::1"]).allow_private
    assert may_connect("wiki.test.", "192.168.1.1", listed)
    assert not may_connect("x.wiki.test", "192.168.1.1", listed)
    addresses = "10.1.2.3", "fd00::1", "10.2.0.1", "fd00::2"
    assert [may_connect("a.test", a, listed) for a in addresses] == [True, True, False, False]


@given(st.ip_addresses(v=4))
def test_no_ipv6_wrapping_makes_an_address_public(address):
    public = may_connect("a.test", str(address), ())
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}"):
        assert may_connect("a.test", wrapped, ()) == public
    assert not may_connect("a.test", str(IPv6Address(0x2002 << 112 | int(address) << 80)), ())


@pytest.mark.parametrize(
    "host",
    [OUTER, "127.1", "2130706433", "0177.0.0.1", "0x7f.1", "[::ffff:7f00:1]", "a.test", "x@a.test"],
)
async def test_no_spelling_reaches_an_unlisted_address(site, host):
    fetch = fetcher({"a.test": [[OUTER]], "0x7f.1": [[OUTER]]}, allow_private=())
    result = await fetch(f"http://{host}:{site.port}/")
    assert "not a public address" in result.text or "not a valid URL" in result.text
    assert not site.requests


async def test_neither_a_redirect_a_mixed_answer_nor_rebinding_gets_inside(site, inner):
    site.page("/", "outer")
    site.page("/in", status=302, Location=inner.url)
    site.page("/again", status=307, Location="/")
    fetch = fetcher({"mixed.test": [[INNER, OUTER]], "fickle.test": [[OUTER], [INNER]]})
    assert "not a public address" in (await fetch(f"{site.url}/in")).text
    assert (await fetch(f"http://mixed.test:{site.port}")).text == "outer"
    assert "not a public address" in (await fetch(f"http://fickle.test:{site.port}/again")).text
    assert not inner.requests


async def test_a_listed_name_vouches_for_no_other_host(site, inner):
    inner.page("/out", status=302, Location=inner.url)
    fetch = fetcher({"wiki.test": [[INNER]]}, allow_private=["wiki.test"])
    assert (await fetch(f"http://wiki.test:{site.port}")).text == "internal"
    assert "not a public address" in (await fetch(f"http://wiki.test:{site.port}/out")).text


async def test_a_cookie_lasts_for_one_call(site):
    site.page("/in", status=302, Location="/", Set_Cookie="who=me")
    fetch = fetcher({"a.test": [[OUTER]]})
    for path in ("/in", "/"):
        await fetch(f"http://a.test:{site.port}{path}")
    assert [request.cookies.get("who") for request in site.requests] == [None, "me", None]


@pytest.mark.parametrize("extra", [True, False])
async def test_a_page_becomes_its_text(site, monkeypatch, tmp_path, extra):
    if not extra:
        (tmp_path / "trafilatura.py").write_text("raise ImportError")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    site.page("/", ARTICLE, "text/html")
    text = (await fetcher(timeout="100s")(site.url)).text
    assert all(part in text for part in ("# High water", STORY.strip(), "/map)", "& tides."))
    assert not any(part in text for part in ("<p>", "code", "Home page"))
    assert ("[the map]" in text) == extra


async def test_a_page_that_the_parser_never_finishes_leaves_nothing_running(
    site, monkeypatch, tmp_path
):
    # As 40 kB of "<a " does to the parser of some versions of Python.
    (tmp_path / "trafilatura.py").write_text(
        f"import fcntl, time\nlock = open('{tmp_path}/lock', 'w')\n"
        f"fcntl.flock(lock, fcntl.LOCK_EX)\nopen('{tmp_path}/started', 'w')\ntime.sleep(100)"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    site.page("/", ARTICLE, "text/html")
    fetching = asyncio.create_task(fetcher(timeout="100s")(site.url))
    await until((tmp_path / "started").exists)
    fetching.cancel()
    await asyncio.wait([fetching])
    assert not lingering(tmp_path)


def test_the_fallback_keeps_lists_tables_and_code():
    html = "<ul><li>a\n b<li>c</ul><table><tr><td>1<td>2</table><pre>if x:\n  y</pre>"
    assert shown_text(html) == "- a b\n- c\n1 | 2\nif x:\n  y"


@given(st.lists(st.sampled_from(["<a href='//[", "<![", "</", "<svg>", "<h1>", "&#", "'>", "x"])))
def test_broken_markup_loses_nothing_before_it(pieces):
    assert shown_text("first " + "".join(pieces)).startswith("first")


@pytest.mark.parametrize(
    ("text", "encoding", "header"),
    [
        ("olá €", "utf-8", None),
        ("Olá! O café custa 3 €.", "cp1252", None),
        ("olá €", "cp1252", "ISO-8859-1"),
        ("olá €", "utf-16", "utf-8"),
        ("olá €", "utf-8", "hex"),
        ("<meta charset='shift_jis'>日本語", "shift_jis", "nonsense"),
    ],
)
def test_charsets(text, encoding, header):
    assert decoded(text.encode(encoding), header) == text


@pytest.mark.parametrize(
    ("page", "says"),
    [
        ({"body": '{"a": "<b>"}', "kind": "application/ld+json"}, '{"a": "<b>"}'),
        ({"body": "да".encode("koi8-r"), "kind": "text/plain; charset=koi8-r"}, "да"),
        ({"body": b"\x89PNG", "kind": "image/png"}, "image/png, not text"),
        ({"body": b"\0\1", "kind": "application/octet-stream"}, "not text"),
        ({"body": "no gzip", "Content_Encoding": "gzip"}, "could not be read"),
        ({"status": 503}, "HTTP 503"),
        ({"status": 302, "Location": "/"}, "more than 5 times"),
        ({"status": 302, "Location": "ftp://a.test/"}, "Only http and https"),
        ({"status": 302, "Location": "http://["}, "not a valid URL"),
        ({"status": 302, "Location": "http://gone.test"}, "gone.test was not found"),
    ],
)
async def test_other_answers(site, page, says):
    site.page("/", **page)
    assert says in (await fetcher()(site.url)).text


async def test_a_body_that_never_comes_times_out(site):
    site.page("/", None)
    assert "took too long" in (await fetcher(timeout="0.05s")(site.url)).text


async def test_the_size_limit_counts_after_decompression(site):
    site.page("/", gzip.compress(b"a" * 50_000_000), Content_Encoding="gzip")
    tracemalloc.start()
    try:
        result = await fetcher(max_bytes=1000)(site.url)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    assert result.text == "a" * 1000 + "\n[Only the first 1000 bytes were read.]"


async def test_searxng(site):
    hits = [{"url": f"https://{n}.test", "title": "A\n title", "content": None} for n in range(9)]
    site.page("/search", json.dumps({"results": hits}))
    tools = box(web_search={"kind": "searxng", "url": site.url, "results": 2})
    result = await call(tools, "web_search", query="a&format=rss #é+")
    assert result.text == "A title\nhttps://0.test\n\nA title\nhttps://1.test"
    assert dict(site.requests[0].query) == {"q": "a&format=rss #é+", "format": "json"}
    for page, says in [({"status": 403}, "search.formats"), ({"body": "<p>"}, "not a list")]:
        site.page("/search", **page)
        assert says in (await call(tools, "web_search", query="a")).text


async def test_braves_key_goes_to_its_endpoint_alone(site):
    path, hit = "/res/v1/web/search", {"url": "https://a.test", "title": "A", "description": "B"}
    tools = box(web_search={"kind": "brave", "url": site.url, "api_key": "brave-key"})
    for page, text in [
        ({"body": json.dumps({"web": {"results": [hit]}})}, "A\nhttps://a.test\nB"),
        ({"body": '{"type": "search"}'}, "Nothing found."),
        ({"status": 302, "Location": "/other"}, "The search service answered with HTTP 302."),
    ]:
        site.page(path, **page)
        assert (await call(tools, "web_search", query="a")).text == text
    assert {(r.path, r.headers["X-Subscription-Token"]) for r in site.requests} == {
        (path, "brave-key")
    }
