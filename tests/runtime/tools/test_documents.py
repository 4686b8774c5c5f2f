"""`read_file` and `web_fetch` on documents."""

import base64
import re
from functools import partial

import pytest

from runtime.tools.base import ResultRoom, ToolContext
from runtime.tools.builtin import fetch
from runtime.tools.workspace import Workspace
from tests.fakes import samples
from tests.fakes.site import FakeSite
from tests.runtime.tools.using import box, call

ROOM = ResultRoom(tokens=4000)


@pytest.fixture
async def site():
    async with FakeSite() as site:
        yield site


@pytest.fixture
def tools(site):
    return box(web_fetch={"allow_private": [site.address], "max_bytes": 1000})


@pytest.fixture(params=["read_file", "web_fetch"])
def opener(request, site, tools, tmp_path):
    """Puts bytes where the tool finds them, and returns a function that calls it."""

    def put(data):
        (tmp_path / "f").write_bytes(data)
        site.page("/f", data, "text/html")
        where = {"path": "f"} if request.param == "read_file" else {"url": f"{site.url}/f"}
        context = ToolContext(Workspace(tmp_path), room=ROOM)
        return partial(call, tools, request.param, context, **where)

    return put


async def pages(read):
    results = [await read()]
    while more := re.search(r"with offset=(\d+)\.\]$", results[-1].text):
        results.append(await read(offset=int(more[1])))
    return results


async def test_a_long_document_is_read_on_in_pages_that_fit(opener):
    clauses = [f"Clause {n}: {'так ' * 40}end." for n in range(90)]
    results = await pages(opener(samples.docx(*clauses, rows=())))
    assert len(results) == 2 and all(ROOM.fitting(r.text) == r.text for r in results)
    assert re.findall("Clause.*", "".join(result.text for result in results)) == clauses


async def test_scanned_pages_come_a_few_at_a_time(opener):
    results = await pages(opener(samples.scanned_pdf(10, "Text", 30, 40)))
    shades = [[samples.shade(base64.b64decode(i.data)) for i in r.images] for r in results]
    assert shades == [[10, 30], [40]]
    assert results[0].text.startswith("[The images are these pages: 1, 3.]")


async def test_the_model_learns_why_a_document_was_not_read(opener):
    result = await opener(samples.pdf("Private.", password="pw"))()
    assert result.is_error and "password" in result.text


@pytest.mark.parametrize("kind", ["application/pdf", "application/zip", "binary/octet-stream"])
async def test_the_declared_type_does_not_matter(site, tools, kind):
    site.page("/", samples.pdf("The rent."), kind)
    assert (await call(tools, "web_fetch", url=site.url)).text == "[Page 1]\nThe rent."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "kind", ["application/vnd.ms-excel", "application/csv", "binary/octet-stream"]
)
async def test_csv_is_text_however_it_is_declared_and_saved(site, tools, kind, encoding):
    site.page("/", "a,b".encode(encoding), kind)
    assert (await call(tools, "web_fetch", url=site.url)).text == "a,b"


async def test_a_download_past_the_limit_is_refused_and_not_cut(site, tools, monkeypatch):
    monkeypatch.setattr(fetch, "MAX_DOCUMENT_BYTES", 2000)
    site.page("/", samples.docx("Long"))
    assert "larger than 2000 bytes" in (await call(tools, "web_fetch", url=site.url)).text
