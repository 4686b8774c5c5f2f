"""The language in force, and translation into it by the gettext catalogues in `locales/`.

English is in force unless a `speaking` block says otherwise. Such a block holds for one task only,
so chats that are answered at the same time cannot get each other's language.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

ENGLISH = "en"
# Each language's code, and its name for itself.
LANGUAGES = {
    ENGLISH: "English",
    "es": "Español",
    "pt": "Português",
    "de": "Deutsch",
    "fr": "Français",
    "ru": "Русский",
    "zh": "中文",
}
LOCALES = Path(__file__).with_name("locales")

_in_force = ContextVar("language", default=ENGLISH)


def current_language() -> str:
    return _in_force.get()


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _in_force.set(language)
    try:
        yield
    finally:
        _in_force.reset(token)


def gettext(message: str) -> str:
    return _translations(current_language()).gettext(message)


def ngettext(singular: str, plural: str, number: int) -> str:
    return _translations(current_language()).ngettext(singular, plural, number)


def pgettext(context: str, message: str) -> str:
    """For words whose translation depends on where they stand."""
    return _translations(current_language()).pgettext(context, message)


class LazyText(str):
    """A sentence that is kept, as in a constant, before its reader is known. Its value is English.

    `str()`, an f-string and `format` give it in the language that is then in force.
    """

    word: Callable[[], str]

    def __str__(self) -> str:
        return self.word()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def format(self, *args: object, **names: object) -> str:
        return str(self).format(*args, **names)


def deferred(word: Callable[[], str]) -> str:
    """A `LazyText` that calls `word` for each reader."""
    with speaking(ENGLISH):
        text = LazyText(word())
    text.word = word
    return text


def lazy(message: str, **values: object) -> str:
    """A `LazyText` for a constant. Without `values`, its placeholders are left to `format`."""
    return deferred(lambda: gettext(message).format(**values) if values else gettext(message))


def catalogue_path(language: str) -> Path:
    return LOCALES / language / "LC_MESSAGES" / "messages.po"


@cache
def _translations(language: str) -> NullTranslations:
    """A catalogue is compiled in memory at its first use, so no compiled file can go stale."""
    if language == ENGLISH:
        return NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with catalogue_path(language).open("rb") as file:
        write_mo(compiled, read_po(file), use_fuzzy=False)
    compiled.seek(0)
    return GNUTranslations(compiled)
