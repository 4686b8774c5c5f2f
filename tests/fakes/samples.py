"""Real files, made on the spot: documents, pictures and speech."""

import io
import random
import subprocess
import zipfile
import zlib
from datetime import date
from itertools import chain


def pdf(*pages, password=None):
    """A page is a line of text, or the bytes of its content stream."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**entries):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
                for key, value in entries.items()
            }
        )

    writer, font = PdfWriter(), named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        drawn = (
            text if isinstance(text, bytes) else f"BT /F 12 Tf 72 720 Td ({text}) Tj ET".encode()
        )
        stream = StreamObject()
        stream.set_data(zlib.compress(drawn))
        stream.update(named(Filter="/FlateDecode"))
        page = writer.add_blank_page(612, 792)
        page.update(named(Resources=named(Font=named(F=font)), Contents=writer._add_object(stream)))
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def picture(kind="PNG", size=(8, 8), **options):
    """Noise, which does not compress."""
    from PIL import Image

    noise = random.Random(1).randbytes(size[0] * size[1] * 3)
    Image.frombytes("RGB", size, noise).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def voice_note(words):
    """Ogg/Opus, as Telegram and Discord record it. With no words, a second of silence."""
    import av

    command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "140", "-a", "100" if words else "0"]
    wave = subprocess.run([*command, words or "nothing at all"], capture_output=True, check=True)
    with (
        av.open(io.BytesIO(wave.stdout)) as source,
        av.open(ogg := io.BytesIO(), "w", "ogg") as out,
    ):
        stream = out.add_stream("libopus", rate=48_000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            out.mux(stream.encode(frame))
    return ogg.getvalue()


ROWS = [["Item", "Qty", "Price"], ["Green tea", "2", "4.50"], ["Café", "1", "3.00"]]


def _saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def archive(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as made:
        for name, content in parts.items():
            made.writestr(name, content)
    return file.getvalue()


def docx(*paragraphs, rows=ROWS, header="", comment=""):
    from docx import Document

    document = Document()
    document.sections[0].header.paragraphs[0].text = header
    for text in paragraphs:
        runs = document.add_paragraph(text).runs
    if comment:
        document.add_comment(runs, comment, author="Ana")
    table = document.add_table(0, 3) if rows else None
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return _saved(document)


def xlsx(hidden_row=0, **sheets):
    """A sheet named Secret is hidden. openpyxl stores no result for a formula."""
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "Secret" else "visible"
        for row in rows:
            sheet.append(row)
        if hidden_row:
            sheet.row_dimensions[hidden_row].hidden = sheet.column_dimensions["B"].hidden = True
    return _saved(book)


def xls(hidden_row=0, **sheets):
    import xlwt

    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="D/M/YY")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                sheet.write(y, x, value, *[day] * isinstance(value, date))
        if hidden_row:
            sheet.row(hidden_row - 1).hidden = sheet.col(1).hidden = True
    return _saved(book)


def pptx(*titles):
    """The last slide has no title, and a table."""
    from pptx import Presentation

    deck = Presentation()
    for title in titles:
        deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    cells = shapes.add_table(3, 3, 0, 0, 999_999, 999_999).table.iter_cells()
    for cell, text in zip(cells, chain(*ROWS), strict=True):
        cell.text = text
    return _saved(deck)


def _table(row, cell):
    return "".join(row % "".join(cell % text for text in cells) for cells in ROWS)


def open_document(kind, body):
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "text", "table")
    )
    content = (
        f"<office:document-content {' '.join(spaces)}><office:body><office:{kind}>{body}"
        f"</office:{kind}></office:body></office:document-content>"
    )
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return archive({"mimetype": mimetype, "content.xml": content})


def odt(text):
    cell = "<table:table-cell><text:p>%s</text:p></table:table-cell>"
    rows = _table("<table:table-row>%s</table:table-row>", cell)
    return open_document("text", f"<text:p>{text}</text:p><table:table>{rows}</table:table>")


def epub(text):
    rows = _table("<tr>%s</tr>", "<td>%s</td>")
    return archive(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/>'
            "</rootfiles></container>",
            "a.opf": '<package><manifest><item id="a" href="a.xhtml" '
            'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine>'
            "</package>",
            "a.xhtml": f"<html><body><p>{text}</p><table>{rows}</table></body></html>",
        }
    )


def rtf(text):
    rows = _table(r"\trowd\cellx1000\cellx2000\cellx3000 %s\row ", r"\intbl %s\cell ")
    return rf"{{\rtf1\ansi\ansicpg1252 {text}\par {rows}}}".replace("é", r"\'e9").encode()


def pdf_with_table(text):
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    table = Table(ROWS, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    SimpleDocTemplate(file := io.BytesIO()).build([Paragraph(text), table])
    return file.getvalue()


def pdf_form():
    """As in many real forms, the fields' own names say nothing."""
    from reportlab.pdfgen.canvas import Canvas

    page = Canvas(file := io.BytesIO())
    for label, x, y in [("Full name", 50, 700), ("Pets", 80, 660), ("Smoker", 80, 620)]:
        page.drawString(x, y, label)
    page.drawString(50, 565, "City")
    form = page.acroForm
    form.textfield(name="f1", value="Ana Pérez", x=150, y=695, height=20)
    form.checkbox(name="f2", checked=True, x=50, y=655)
    form.checkbox(name="f3", x=50, y=615)
    form.choice(name="f4", value="P", options=[("Porto", "P")], x=50, y=540, height=20)
    for x, plan in [(50, "basic"), (90, "gold")]:
        form.radio(name="plan", value=plan, selected=plan == "gold", x=x, y=400)
    page.textAnnotation("Check the date", Rect=(300, 200, 320, 220))
    page.save()
    return file.getvalue()


def scanned_pdf(*pages, stamp=""):
    """A page is a line of text, or a shade of grey from 0 to 255 that a picture fills it with."""
    from PIL import Image
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO(), (600, 800))
    for page in pages:
        if isinstance(page, int):
            canvas.drawInlineImage(Image.new("L", (6, 8), page), 0, 0, 600, 800)
        if text := stamp if isinstance(page, int) else page:
            canvas.drawString(20, 20, text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def shade(jpeg):
    """Of a page of `scanned_pdf`, to the nearest ten."""
    from PIL import Image

    return round(Image.open(io.BytesIO(jpeg)).convert("L").getpixel((500, 500)), -1)


def zip_bomb():
    """A Word file whose directory declares a gigabyte."""
    data = bytearray(docx("Boom"))
    size = data.rindex(b"PK\1\2") + 24
    data[size : size + 4] = (1 << 30).to_bytes(4, "little")
    return bytes(data)


def locked_docx():
    from msoffcrypto.format.ooxml import OOXMLFile

    OOXMLFile(io.BytesIO(docx("Private."))).encrypt("pw", file := io.BytesIO())
    return file.getvalue()
