"""Which shipped language a platform's tag or a person's words mean."""

import re
import unicodedata

from bot.texts.language import LANGUAGES

# Three-letter codes, countries' codes that are often typed for a language's, and further names.
_ALSO = {
    "en": "eng english",
    "es": "spa esp spanish castellano",
    "pt": "por br portuguese",
    "de": "deu ger german",
    "fr": "fra fre french",
    "ru": "rus russian",
    "zh": "zho chi cn chinese mandarin 简体中文 汉语 普通话",
}
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST = 60


def language_of_tag(tag: str) -> str | None:
    """The language of a tag such as "pt-BR". None if it is not shipped."""
    code = tag.lower().replace("_", "-").partition("-")[0]
    return code if code in LANGUAGES else None


def language_named(typed: str) -> str | None:
    """The language for a code or a name, such as "PT_br", "Deutsch" or "en español"."""
    words = _WORD.findall(_plain(typed)) if len(typed) <= _LONGEST else []
    if len(words) == 1 and words[0] in LANGUAGES:
        return str(words[0])
    names = {
        name: code
        for code, own in LANGUAGES.items()
        for name in _plain(f"{own} {_ALSO.get(code, '')}").split()
    }
    named = {names[word] for word in words if word in names}
    if words and not named:
        names = _names_in_other_languages()
        named = {names[word] for word in words if word in names}
    if named:
        return named.pop() if len(named) == 1 else None
    is_tag = re.fullmatch(r"\W*\w\w(?:[-_].*| \w\w\W*)", typed.strip())
    return language_of_tag(words[0]) if words and is_tag else None


def _names_in_other_languages() -> dict[str, str]:
    from babel import Locale

    return {
        _plain(Locale(speaker).languages[code]): code for speaker in LANGUAGES for code in LANGUAGES
    }


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
