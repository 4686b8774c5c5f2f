"""Office documents and e-books as Markdown, by anydoc. It runs in the child process."""

import io
import zipfile

from runtime.media import omissions
from runtime.media.refusals import ConversionRefused, Reason

MOST_UNPACKED = 200_000_000
_LOCKED = "EncryptedPackage".encode("utf-16-le")  # the stream that holds a locked .docx or .xlsx


def office_text(data: bytes, most_chars: int, *, named: bool) -> str:
    """`named` says that the file's name claims it to be a document."""
    import anydoc

    parts = _unpacked(data) if data.startswith(b"PK") else {}
    if not parts and _LOCKED in data:
        raise ConversionRefused(Reason.ENCRYPTED)
    if (kind := anydoc.format_from_bytes(data)) is None:
        raise ConversionRefused(Reason.DAMAGED if named else Reason.UNSUPPORTED)
    if kind == "rtf" and not data.rstrip(b"\0\x1a \r\n").endswith(b"}"):
        raise ConversionRefused(Reason.DAMAGED)  # it is cut off, and would pass for a whole one
    source = _edited(parts) if parts else omissions.unhidden(data) if kind == "xlsx" else data
    try:
        text = anydoc.to_markdown_bytes(source, kind, ocr="reject")
    except anydoc.EncryptedError:
        raise ConversionRefused(Reason.ENCRYPTED) from None
    except anydoc.ResourceLimitError as error:
        raise ConversionRefused(Reason.OVERSIZED, error) from None
    text = "\n".join([text, *dict.fromkeys(omissions.word_margins(parts))])
    if not text.replace(omissions.SLIDE, "").strip("\\ \n"):
        raise ConversionRefused(Reason.NO_TEXT)
    if kind == "pptx":
        text = omissions.with_slide_numbers(text)
    elif kind in ("xlsx", "ods"):  # .xls too
        text = omissions.with_sheet_names(text, data)
    if len(text) > most_chars:
        return f"{text[:most_chars]}\n[Too long: the rest was not extracted.]"
    return text.strip()


def _unpacked(data: bytes) -> omissions.Parts:
    """No part is read past the size that the directory declares, so a zip bomb stays packed."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = archive.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise ConversionRefused(Reason.ENCRYPTED)
        if sum(entry.file_size for entry in entries) > MOST_UNPACKED:
            raise ConversionRefused(Reason.OVERSIZED)
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def _edited(parts: omissions.Parts) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in omissions.edited(parts):
            archive.writestr(name, content)
    return packed.getvalue()
