"""Finding fonts for a chart's text, and standing in for text that no font has."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

BUNDLED = "DejaVu Sans"  # it comes with matplotlib
_DECORATION = ("So", "Sk", "Cf", "Me")  # Unicode's categories of emoji and their parts
_EMOJI_SELECTORS = "\ufe0e\ufe0f"


class Lettering:
    """The font families that cover some texts, and what to draw for each of those texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.families = [BUNDLED]
        self.key: dict[str, str] = {}  # each text that cannot be drawn, and its stand-in
        self._lacking = _lacking(FT2Font(font_manager.findfont(BUNDLED)), set("".join(texts)))
        if self._lacking:
            self._add_system_fonts()

    def drawn(self, text: str) -> str:
        """An emoji without a font is left out. Other such text becomes a number in the key."""
        if self._lacking.isdisjoint(text):
            return text
        kept = "".join(c for c in text if c not in self._lacking or not _is_decoration(c))
        kept = kept.translate(dict.fromkeys(map(ord, _EMOJI_SELECTORS + "\u200d"))).strip()
        if kept and self._lacking.isdisjoint(kept):
            return kept
        return self.key.setdefault(text, f"[{len(self.key) + 1}]")

    def _add_system_fonts(self) -> None:
        """The font that adds most goes first, so that a word is not split between two fonts."""
        covers = dict(_coverage(self._lacking))
        while covers:
            path = max(covers, key=lambda path: len(covers[path] & self._lacking))
            if not (added := covers.pop(path) & self._lacking):
                return
            font_manager.fontManager.addfont(path)
            self.families.append(font_manager.ttfFontProperty(FT2Font(path)).name)
            self._lacking -= added


def _coverage(wanted: set[str]) -> Iterator[tuple[str, set[str]]]:
    """Plain sans-serif fonts first. matplotlib's own list would miss any installed since."""

    def fanciness(path: str) -> tuple[bool, bool, int, str]:
        name = Path(path).stem.lower()
        return "sans" not in name, "regular" not in name, len(name), path

    for path in sorted(font_manager.findSystemFonts(), key=fanciness):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # matplotlib draws no bitmap fonts, which those of coloured emoji are.
        if font.scalable and not font.num_fixed_sizes and "Last" not in font.family_name:
            yield path, wanted - _lacking(font, wanted)


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {each for each in characters if not font.get_char_index(ord(each))}


def _is_decoration(character: str) -> bool:
    return unicodedata.category(character) in _DECORATION or character in _EMOJI_SELECTORS
