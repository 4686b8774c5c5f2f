"""Office documents and e-books as Markdown, by anydoc. It runs in the child process."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from itertools import count
from xml.etree import ElementTree

from runtime.media import sheets
from runtime.media.refusals import ConversionRefused, Reason

MOST_UNPACKED = 200_000_000
_LOCKED = "EncryptedPackage".encode("utf-16-le")  # the stream that holds a locked .docx or .xlsx
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SLIDE = "[Slide 0]"
_SLIDE_SHAPE = f"<p:sp><p:txBody><a:p><a:r><a:t>{_SLIDE}</a:t></a:r></a:p></p:txBody></p:sp>"


def office_text(data: bytes, most_chars: int, *, named: bool) -> str:
    """`named` says that the file's name claims it to be a document."""
    import anydoc

    if zipped := data.startswith(b"PK"):
        _check_archive(data)
    elif _LOCKED in data:
        raise ConversionRefused(Reason.ENCRYPTED)
    if (kind := anydoc.format_from_bytes(data)) is None:
        raise ConversionRefused(Reason.DAMAGED if named else Reason.UNSUPPORTED)
    mend = {"xlsx": sheets.with_all_cells, "pptx": _with_slide_mark}.get(kind)
    try:
        source = _repacked(data, mend) if mend and zipped else data
        text = anydoc.to_markdown_bytes(source, kind, ocr="reject")
    except anydoc.EncryptedError:
        raise ConversionRefused(Reason.ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise ConversionRefused(Reason.OVERSIZED, error) from None
    if kind == "docx":
        text = "\n".join([text, *_margins(data)])
    if not text.replace(_SLIDE, "").strip():
        raise ConversionRefused(Reason.NO_TEXT)
    if kind == "pptx":
        numbers = count(1)
        text = re.sub(re.escape(_SLIDE), lambda _: f"[Slide {next(numbers)}]", text)
    elif kind in ("xlsx", "ods"):
        text = sheets.with_names(text, data)
    if len(text) > most_chars:
        return f"{text[:most_chars]}\n[Too long: the rest was not extracted.]"
    return text.strip()


def _check_archive(data: bytes) -> None:
    """By the archive's directory alone, so that a zip bomb is never unpacked."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
    if any(part.flag_bits & 1 for part in parts):
        raise ConversionRefused(Reason.ENCRYPTED)
    if sum(part.file_size for part in parts) > MOST_UNPACKED:
        raise ConversionRefused(Reason.OVERSIZED)


def _repacked(data: bytes, mend: Callable[[str, bytes], bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(packed, "w") as new:
        for name in dict.fromkeys(old.namelist()):
            new.writestr(name, mend(name, _part(old, name)))
    return packed.getvalue()


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as part:  # with no size, `read` unpacks all that a part holds
        return part.read(archive.getinfo(name).file_size + 1)


def _with_slide_mark(name: str, xml: bytes) -> bytes:
    """anydoc does not say where a slide starts, so each gets a first shape that does."""
    if not name.startswith("ppt/slides/") or b"xmlns:a=" not in xml:
        return xml
    shape = rb"\g<0>" + _SLIDE_SHAPE.encode()
    return re.sub(rb"</p:grpSpPr>|<p:grpSpPr ?/>", shape, xml, count=1)


def _margins(data: bytes) -> Iterator[str]:
    """A Word file's page headers, footers and comments, which anydoc leaves out."""

    def words(element: ElementTree.Element) -> str:
        runs = (p.iter(f"{_WORD}t") for p in element.iter(f"{_WORD}p"))
        return " ".join("".join(run.text or "" for run in line) for line in runs).strip()

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if not (found := re.fullmatch(r"word/(header|footer|comments)\d*\.xml", name)):
                continue
            root = ElementTree.fromstring(_part(archive, name))
            if found[1] == "comments":
                yield from (f"[Comment by {c.get(f'{_WORD}author')}: {words(c)}]" for c in root)
            elif text := words(root):
                yield f"[Page {found[1]}: {text}]"
