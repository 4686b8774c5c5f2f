"""What a file is, by its bytes. Names and declared types are often wrong."""

import re
from contextlib import suppress

from runtime.system.text import decode

IMAGES = ("jpeg", "png", "gif", "webp")  # what can go to a model as it is
OTHER_IMAGES = ("bmp", "tiff", "avif")
AUDIO = ("ogg", "mp3", "wav", "flac", "m4a", "aac")
AUDIO_OR_VIDEO = ("mp4", "webm")
DOCUMENT_SUFFIXES = (
    *(".pdf", ".doc", ".docx", ".docm", ".odt", ".rtf", ".epub"),
    *(".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".ppt", ".pptx", ".pptm", ".ppsx", ".odp"),
)

_OFFICE_PARTS = (b"[Content_Types].xml", b"mimetype", b"docProps/", b"word/doc", b"xl/work")
_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0\0\0\0",
    "tiff": rb"II\*\0|MM\0\*",
    "avif": rb"\0...ftypavif",
    "heic": rb"\0...ftyp(?:hei|mif1)",
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-\d",
    "ogg": rb"OggS\0",
    "mp3": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "aac": rb"\xff[\xf1\xf9]",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC[\0\x80]",
    "m4a": rb"\0...ftypM4A",
    "mp4": rb"\0...ftyp",
    "webm": rb"\x1a\x45\xdf\xa3",
}
# The most common first: it wins when a short text fits several.
_LEGACY = [
    *("cp1252", "cp1251", "cp1250", "gb18030", "cp932", "cp949", "big5", "euc_jp", "koi8_r"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "utf_16_le", "utf_16_be"),
]
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")


def sniff(data: bytes) -> str:
    """The format's usual extension, or "" for anything else."""
    kind = next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.S)), "")
    # A server or a mail program may have put a few lines before a PDF, and viewers allow that.
    late_pdf = b"\n%PDF-" in data[:1024] and re.search(rb"startxref\s+\d+\s+%%EOF\s*$", data[-99:])
    return kind or ("pdf" if late_pdf else "")


def may_be_office(data: bytes) -> bool:
    """RTF, a file of Office before 2007, or a zip archive with a part that documents have."""
    if data.startswith(b"PK\x03\x04"):
        return any(part in data for part in _OFFICE_PARTS)
    return bool(re.match(rb"\xd0\xcf\x11\xe0|(?:\xef\xbb\xbf)?\s*\{\\rtf", data))


def names_a_document(name: str) -> bool:
    return name.strip().lower().endswith(DOCUMENT_SUFFIXES)


def is_html(text: str) -> bool:
    start = text[:1000].lstrip().lower()
    return start.startswith("<") and bool(re.search(r"<(!doctype html|html|body|table)\b", start))


def longest_png_side(data: bytes) -> int:
    header = re.match(rb".{12}IHDR(....)(....)", data, re.S)
    return max(map(int.from_bytes, header.groups())) if header else 0


def as_text(data: bytes) -> str | None:
    """None if it is not text. It blocks."""
    with suppress(UnicodeDecodeError):
        if _is_text(text := decode(data)):
            return text
    with suppress(UnicodeDecodeError):
        if _is_text(text := data.decode(_code_page(data))):
            return text
    return None


def _is_text(decoded: str) -> bool:
    start = decoded[:8000]  # a binary file can decode too, but is full of control characters
    return len(_CONTROL.findall(start)) * 100 <= len(start)


def _code_page(data: bytes) -> str:
    """Alone, a detector takes "5°C" or "Noël" for Chinese or Cyrillic, hence the tie-break."""
    try:
        from charset_normalizer import from_bytes
    except ImportError:
        return _LEGACY[0]
    matches = from_bytes(data, cp_isolation=_LEGACY)
    if (best := matches.best()) is None:
        return _LEGACY[0]
    close = (m for m in matches if m.chaos <= best.chaos and m.coherence >= best.coherence - 0.05)
    fitting = {name for match in close for name in match.could_be_from_charset}
    return next((name for name in _LEGACY if name in fitting), best.encoding)
