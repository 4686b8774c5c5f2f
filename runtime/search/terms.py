"""Text to index terms, in any script and without knowing the language.

A word gives its stem and its first letters. The stemmer is chosen by script; the first letters
stand in for a stem in that script's other languages (`Wohnung`, `Wohnungen`). Scripts that put
no space between words give each pair of neighbouring characters.

The terms are a stored format: a change here needs a migration that empties the index.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse
from types import MappingProxyType

from Stemmer import Stemmer

PREFIXES = (4, 6)
LONGEST_WORD = 64

# Korean has spaces, but its particles are written onto the word.
_IDEOGRAPHS = "\u3005\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003134f"
_KANA = "\u3041-\u30fa\u30fc-\u30ff"
_SOUTHEAST_ASIAN = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Tibetan, Burmese, Khmer
UNSPACED = _IDEOGRAPHS + _KANA + _SOUTHEAST_ASIAN
_INDIC = "\u0900-\u0963\u0970-\u0dff"  # `\w` leaves out the vowel signs
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[{_INDIC}])"
_WORD = re.compile(rf"[{UNSPACED}]+|{_LETTER}+|\d+")
_ASCII_WORD = re.compile("[A-Za-z]+|[0-9]+")  # the same, several times faster
_IDENTIFIER = re.compile(r"[a-z0-9]+(?:[-_./:,][a-z0-9]+)*")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_SPACE_AT_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
_DIGIT = re.compile(r"\d")
# Accents, Hebrew and Arabic vowel points, and invisible characters. Russian й is a letter.
_MARKS = re.compile(
    "(?!(?<=и)\u0306)"
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
_VARIANTS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ی": "ي", "ک": "ك"}
    | {"’": "'", "‘": "'", "“": '"', "”": '"'}
)
_STEMMERS = (  # the last character of each range, in order
    ("\u024f", "english"),
    ("\u03ff", "greek"),
    ("\u052f", "russian"),
    ("\u058f", "armenian"),
    ("\u05ff", None),
    ("\u06ff", "arabic"),
    ("\u08ff", None),
    ("\u097f", "hindi"),
    ("\u0b7f", None),
    ("\u0bff", "tamil"),
)
_HEBREW_PARTICLES = "בהוכלמש"
# "Did she win?" is answered by "I won", and no stemmer joins the two.
_FAMILIES = (
    "become became, begin began begun, break broke broken, bring brought, build built, "
    "buy bought, catch caught, child children, choose chose chosen, come came, "
    "draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell, "
    "feel felt, find found, fly flew flown, get got gotten, give gave given, go went gone, "
    "grow grew grown, hear heard, hold held, keep kept, know knew known, lend lent, "
    "lose lost, make made, meet met, pay paid, ride rode, run ran, see saw seen, "
    "sell sold, send sent, sing sang sung, sleep slept, speak spoke spoken, spend spent, "
    "steal stole stolen, swim swam, take took taken, teach taught, tell told, "
    "think thought, throw threw thrown, wear wore worn, win won, write wrote written"
)
_IRREGULAR = MappingProxyType(
    {form: base for base, *others in map(str.split, _FAMILIES.split(",")) for form in others}
)


def fold(text: str) -> str:
    """Without case, accents or variant forms."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    plain = unicodedata.normalize("NFC", _MARKS.sub("", apart)).translate(_VARIANTS)
    return _DIGIT.sub(lambda digit: str(int(digit[0])), plain)


def fold_phrase(text: str) -> str:
    """Folded, and with all spacing alike."""
    spaced = " ".join(fold(text).split())
    return spaced if spaced.isascii() else _SPACE_AT_UNSPACED.sub("", spaced)


def words(folded: str) -> list[str]:
    """Words, numbers, and whole runs of an unspaced script."""
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def identifiers(folded: str) -> list[str]:
    """Things like `INV-20931` or `1,200` as one term, however they are punctuated."""
    if not _DIGIT.search(folded):
        return []
    mixed = " ".join(filterfalse(str.isalpha, folded.split()))  # spares the pattern most words
    found = (words(match) for match in _IDENTIFIER.findall(mixed) if _DIGIT.search(match))
    return ["".join(parts)[:LONGEST_WORD] for parts in found if len(parts) > 1]


def grams(run: str) -> Iterator[tuple[int, str]]:
    """Each pair of characters, and each character that can be a word, with its place."""
    for place, character in enumerate(run):
        if len(run) == 1 or _IDEOGRAPH.match(character):
            yield place, character
        if place + 1 < len(run):
            yield place, run[place : place + 2]


def regular(word: str) -> str:
    """The base form of an irregular English word; any other word as it is."""
    return _IRREGULAR.get(word, word)


def forms(word: str) -> list[str]:
    """The terms of a word in a spaced script: its stem first, then its prefixes."""
    word = regular(word)[:LONGEST_WORD]
    if word.isdigit():
        return [word]
    language = next((name for last, name in _STEMMERS if word[0] <= last), None)
    # A stemmer is cheap to make, and one must not be shared between threads.
    stem: str = Stemmer(language, 0).stemWord(word) if language else word
    loose = [f"{word[:size]}*" for size in PREFIXES if len(word) >= size]
    if word[0] in _HEBREW_PARTICLES and len(word) > 3:
        loose.append(word[1:])
    return [stem, *loose]


def terms(text: str) -> list[str]:
    folded = fold(text)
    found = identifiers(folded)
    for word in words(folded):
        if word.isascii() or not is_unspaced(word):
            found += _common_forms(word[:LONGEST_WORD])
        else:
            found += (gram for _, gram in grams(word))
    return found


@lru_cache(4096)  # a few thousand words make up most of any talk
def _common_forms(word: str) -> tuple[str, ...]:
    return tuple(forms(word))
