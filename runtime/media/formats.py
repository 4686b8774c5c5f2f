"""What a file is, by its bytes. Names and declared types are often wrong."""

import re

IMAGES = ("jpeg", "png", "gif", "webp")  # what can go to a model as it is
OTHER_IMAGES = ("bmp", "tiff", "avif")
AUDIO = ("ogg", "mp3", "wav", "flac", "m4a", "aac")
AUDIO_OR_VIDEO = ("mp4", "webm")
DOCUMENT_SUFFIXES = (
    *(".pdf", ".doc", ".docx", ".docm", ".odt", ".rtf", ".epub"),
    *(".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".ppt", ".pptx", ".pptm", ".ppsx", ".odp"),
)

_ZIP = b"PK\x03\x04"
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
    # Viewers allow a few lines before a PDF. Its second line tells it from a text about PDFs.
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-\d|.{1,1000}%PDF-\d\.\d\s+%[\x80-\xff]",
    "ogg": rb"OggS\0",
    "mp3": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "aac": rb"\xff[\xf1\xf9]",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC[\0\x80]",
    "m4a": rb"\0...ftypM4A",
    "mp4": rb"\0...ftyp",
    "webm": rb"\x1a\x45\xdf\xa3",
}
# What people's programs save text in. Each further candidate makes a wrong guess more likely.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949"),
)


def sniff(data: bytes) -> str:
    """The format's usual extension, or "" for anything else."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.S)), "")


def may_be_office(data: bytes) -> bool:
    """RTF, a file of Office before 2007, or a zip archive with a part that documents have."""
    if data.startswith(_ZIP):
        return any(part in data for part in _OFFICE_PARTS)
    return bool(re.match(rb"\xd0\xcf\x11\xe0|(?:\xef\xbb\xbf)?\s*\{\\rtf", data))


def starts_like_document(start: bytes) -> bool:
    """Whether a download is worth finishing. Only its end tells what a zip archive holds."""
    return start.startswith(_ZIP) or may_be_office(start) or sniff(start) == "pdf"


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
    import chardet

    sample = data.replace(b"\x1b", b" ")  # a log's colour codes would pass for binary data
    found = chardet.detect(sample, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"], errors="replace") if found["encoding"] else None
