"""The reader, on files from writers that have nothing to do with its converters."""

import io
import re
import sys
from datetime import date, datetime

import pytest
import xlsxwriter

from runtime.media import reader
from runtime.media.reader import read_document, render_scans
from runtime.media.refusals import ConversionRefused, Reason
from tests.fakes import samples
from tests.fakes.site import FakeSite

RENT = "The rent is 950 euros."


async def text_of(data, name=""):
    return (await read_document(data, name)).text


def rows_in(text):
    rows = ([c.strip() for c in line.split("|")[1:-1]] for line in text.splitlines())
    return [row for row in rows if "".join(row).strip("-")]


@pytest.mark.parametrize("kind", ["docx", "pptx", "odt", "epub", "rtf", "pdf_with_table"])
async def test_a_document_keeps_its_text_and_tables_whatever_its_name(kind):
    text = await text_of(getattr(samples, kind)(RENT), "wrong.txt")
    assert RENT in text and rows_in(text) == samples.ROWS


@pytest.mark.parametrize("write", [samples.xlsx, samples.xls])
@pytest.mark.parametrize("names", [["Costs"], ["Costs", "Год 2027"]])
async def test_a_spreadsheet_keeps_its_sheets_names_and_its_dates(write, names):
    text = await text_of(write(**{name: [["Rent", date(2027, 3, 4), 9.5]] for name in names}))
    assert re.findall("^## (.*)", text, re.M) == names
    assert rows_in(text) == [["Rent", "2027-03-04", "9.5"]] * len(names)


async def test_a_date_in_an_ods_file_is_not_left_ambiguous():
    cell = 'office:value-type="date" office:date-value="2027-03-04"><text:p>4/3/27</text:p>'
    row = f"<table:table-row><table:table-cell {cell}</table:table-cell></table:table-row>"
    data = samples.open_document("spreadsheet", f'<table:table table:name="A">{row}</table:table>')
    assert rows_in(await text_of(data)) == [["2027-03-04"]]


async def test_a_formula_gives_its_value_or_says_that_none_is_stored():
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_formula("A1", "=1+2", value=3)
        sheet.write_formula("B1", "=A1*2")
    assert rows_in(await text_of(file.getvalue())) == [
        ["3", "=A1*2 (formula with no stored value)"]
    ]
    noon = datetime.fromisoformat("2027-03-04T12:30")
    assert rows_in(await text_of(samples.xlsx(A=[[noon, "=A1+1"]]))) == [
        ["2027-03-04 12:30:00", "=A1+1 (formula with no stored value)"]
    ]


async def test_filtered_rows_are_read_and_hidden_sheets_are_named():
    text = await text_of(samples.xlsx(hidden_row=2, Shop=samples.ROWS, Secret=[["pin"]]))
    assert rows_in(text) == samples.ROWS and text.endswith("[Hidden sheets: Secret]")
    assert rows_in(await text_of(samples.xls(hidden_row=2, Shop=samples.ROWS))) == samples.ROWS


async def test_slides_are_numbered():
    text = await text_of(samples.pptx("One", "Two"))
    assert text.startswith("[Slide 1]\n\n## One\n\n[Slide 2]\n\n## Two\n\n[Slide 3]\n\n| Item")


async def test_page_headers_and_comments_are_kept():
    text = await text_of(samples.docx(RENT, header="Contract 17", comment="Too high"))
    assert "[Page header: Contract 17]" in text and "[Comment by Ana: Too high]" in text
    comment = "<office:annotation><text:p>Too high</text:p></office:annotation>"
    assert "Rent (Comment: Too high) due" in await text_of(samples.odt(f"Rent{comment}due"))


async def test_a_form_gives_each_value_with_its_printed_label():
    assert (await text_of(samples.pdf_form())).splitlines()[5:] == [
        'Form field f1, beside "Full name": Ana Pérez',
        'Form field f2, beside "Pets": checked (Yes)',
        'Form field f3, beside "Smoker": not checked',
        'Form field f4, beside "City": Porto',
        "Form field plan: selected (gold)",
        "Added text: Check the date",
    ]


@pytest.mark.parametrize("stamp", ["", "Scanned with an app"])
async def test_scanned_pages_are_told_from_text_and_from_blank_ones(stamp):
    document = await read_document(data := samples.scanned_pdf(RENT, 100, "", 200, stamp=stamp))
    assert [scan.page for scan in document.scans] == [2, 4] and not document.only_scans
    assert list(map(samples.shade, await render_scans(data, document.scans, 99_000))) == [100, 200]


async def test_files_as_other_programs_export_them():
    table = "<table><tr><td>Café<td>3</table>"
    assert await text_of(table.encode("cp1252"), "bank.XLS") == "Café | 3"
    assert await text_of(table.encode(), "page.html") == table
    assert await text_of(b"a,b", "export.xls") == "a,b"
    assert RENT in await text_of(b"Warning: line 3\n" + samples.pdf_with_table(RENT))
    assert await text_of(b"One starts with\n%PDF-1.7\n") == "One starts with\n%PDF-1.7\n"


@pytest.mark.parametrize(
    ("make", "name", "reason"),
    [
        (samples.locked_docx, "", Reason.ENCRYPTED),
        (lambda: samples.docx(RENT)[:9000], "", Reason.DAMAGED),
        (lambda: samples.xls(A=[[1]])[:1500], "a.xls", Reason.DAMAGED),
        (lambda: samples.rtf(RENT)[:40], "", Reason.DAMAGED),
        (lambda: bytes(500), "a.docx", Reason.DAMAGED),
        (samples.zip_bomb, "", Reason.OVERSIZED),
        (lambda: b"a" * 10_000_001, "", Reason.OVERSIZED),
        (lambda: samples.docx(rows=()), "", Reason.NO_TEXT),
        (lambda: samples.scanned_pdf(""), "", Reason.NO_TEXT),
        (lambda: samples.archive({"mimetype.py": "x = 1"}), "a.zip", Reason.UNSUPPORTED),
        (samples.picture, "a.pdf", Reason.UNSUPPORTED),
    ],
)
async def test_a_refusal_names_its_reason(make, name, reason):
    with pytest.raises(ConversionRefused) as refusal:
        await read_document(make(), name)
    assert refusal.value.reason is reason


@pytest.mark.parametrize("write", [samples.docx, samples.pdf])
async def test_text_past_the_limit_is_cut_and_says_so(write, monkeypatch):
    monkeypatch.setattr(reader, "MOST_CHARS", 100)
    text = await text_of(write(*[RENT] * 9))
    assert RENT in text and len(text) < 200 and text.endswith("was not extracted.]")


async def test_plain_text_needs_no_process_and_no_extra(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/missing")
    monkeypatch.setitem(sys.modules, "anydoc", None)
    assert await text_of(RENT.encode("utf-16")) == RENT
    with pytest.raises(ConversionRefused) as refusal:
        await read_document(samples.rtf(RENT))
    assert refusal.value.reason is Reason.NEEDS_EXTRA


async def test_a_converter_that_tries_to_upload_is_stopped(tmp_path, monkeypatch, caplog):
    async with FakeSite() as site:
        (tmp_path / "anydoc.py").write_text(
            f"import socket\nsocket.create_connection(('{site.address}', {site.port}))"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        with pytest.raises(ConversionRefused):
            await read_document(samples.rtf(RENT))
    assert "may not use the network" in caplog.text
