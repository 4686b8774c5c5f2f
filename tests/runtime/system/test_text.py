"""Files as people save them, read by each part that opens such a file."""

import pytest

from bot.config.files import read_text
from runtime.media.formats import as_text
from runtime.media.readable import decoded
from runtime.system.text import decode, line_of

UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
WESTERN = [
    *("café", "señor", "Total: £45.20\n", "date,temp\n2024-01-01,5°C\n2024-01-02,7°C\n"),
    *("Noël à Paris\n", "naïve approach\n", "Città di Forlì\n", "3 × 4 = 12\n", "CAFÉ MENU\n"),
    *("Mañana a las ocho\n", "Crème brûlée\n", "1,Pérez,25\n2,Gómez,31\n", "«Bonjour»\n"),
]
# chardet takes these for Cyrillic, Arabic, Chinese or Central European, and has no option that
# prefers one code page without ruling the others out.
MISREAD = {
    *("date,temp\n2024-01-01,5°C\n2024-01-02,7°C\n", "Noël à Paris\n", "naïve approach\n"),
    *("Città di Forlì\n", "3 × 4 = 12\n", "CAFÉ MENU\n", "olá €"),
}
OTHERS = {
    "cp1250": "Árvíztűrő tükörfúrógép\n",
    "cp1251": "Купить молоко\n",
    "cp932": "名前,年齢\n田中,30\n",
    "gb18030": "姓名,年龄\n张三,30\n",
}


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_is_read_however_short(tmp_path, encoding, mark):
    for text in ["a", "hi", "£5", "ok 👍", "\x1b[1mbold\x1b[0m", "# да\n", "a 北京", *WESTERN]:
        (tmp_path / "file").write_bytes(data := (mark + text).encode(encoding))
        assert decode(data) == read_text(tmp_path / "file") == text


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_what_is_not_unicode_is_refused_with_its_line(start):
    with pytest.raises(UnicodeDecodeError) as refused:
        decode(start + b"one\ntwo\n\xe9t\xe9")
    assert line_of(refused.value) == 3


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, marks=pytest.mark.xfail(text in MISREAD, reason="misread", strict=True))
        for text in [*WESTERN, "olá €"]
    ],
)
def test_a_short_western_attachment_or_page_is_read(text):
    data = text.encode("cp1252")
    assert as_text(data) == decoded(data + b" ", None)[:-1] == text


@pytest.mark.parametrize("encoding", UNICODE)
def test_a_unicode_attachment_is_read_however_short_if_it_has_its_mark(encoding):
    for text in ["a", "£5", "да", *WESTERN]:
        assert as_text(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize(
    "item", ["Café", "José Pérez", "£45.20", "3 €", "Noël", "5°C", "São Paulo"]
)
def test_a_western_attachment_or_page_with_few_accents_is_read(item):
    text = f"date,item,amount\n2027-01-01,Groceries,3.50\n2027-01-02,{item},6.50\n"
    data = text.encode("cp1252")
    assert as_text(data) == decoded(data, None) == text


@pytest.mark.parametrize("encoding", OTHERS)
def test_a_short_attachment_in_another_code_page_is_read(encoding):
    assert as_text(OTHERS[encoding].encode(encoding)) == OTHERS[encoding]
