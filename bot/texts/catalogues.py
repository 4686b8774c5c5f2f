"""Keeps the catalogues in step with the source: `python -m bot.texts.catalogues`.

It adds an empty entry for each new sentence, drops those that are gone, and lists what a
translator still has to do. The running bot never imports it.
"""

import re
import sys
from collections.abc import Iterator
from gettext import c2py
from pathlib import Path
from string import Formatter

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from bot.texts.language import ENGLISH, LANGUAGES, catalogue_path

SOURCE = Path(__file__).parents[1]
TRANSLATED = [language for language in LANGUAGES if language != ENGLISH]
KEYWORDS = {"gettext": None, "lazy": None, "ngettext": (1, 2), "pgettext": ((1, "c"), 2)}

_HEADER = """\
# Longthread's own sentences in {name}.
# Model-translated: no native speaker has checked them. See docs/languages.md.
"""
# What a reader has to type as it stands. Platforms link a command only between spaces or marks.
_LITERAL = re.compile(
    r"(?<![\w/])/[a-z]+\b"
    r"(?: (?:all|auto|confirm|delete|edit|me|off|on(?! {)|pause|resume|tomorrow|undo)\b)*"
    r"|\[[a-z_.]+\]|`[^`]+`|\b[a-z]+(?:_[a-z]+)+\b"
)


def sentences() -> Catalog:
    """Every sentence that the source marks for translation."""
    found = Catalog()
    for file, _, text, comments, context in extract_from_dir(
        SOURCE, keywords=KEYWORDS, comment_tags=["Translators:"], strip_comment_tags=True
    ):
        place = f"bot/{Path(file).as_posix()}", 0
        found.add(text, locations=[place], auto_comments=comments, context=context)
    return found


def read(language: str) -> Catalog:
    if not catalogue_path(language).exists():
        return Catalog(language)
    with catalogue_path(language).open("rb") as file:
        return read_po(file, abort_invalid=True)


def update(language: str, wanted: Catalog) -> None:
    old = read(language)
    new = Catalog(
        language,
        header_comment=_HEADER.format(name=LANGUAGES[language]),
        project="Longthread",
        version="messages",
        creation_date=old.creation_date,
        revision_date=old.creation_date,  # the history has the dates, and a rerun changes nothing
        msgid_bugs_address=" ",
        last_translator="a language model",
        language_team="none",
        fuzzy=False,
    )
    for sentence in filter(lambda each: each.id, wanted):
        entry = sentence.clone()
        if (known := old.get(sentence.id, sentence.context)) and known.id == sentence.id:
            entry.string, entry.user_comments = known.string, known.user_comments
            entry.flags |= known.flags & {"fuzzy"}
        new[entry.id] = entry
    catalogue_path(language).parent.mkdir(parents=True, exist_ok=True)
    with catalogue_path(language).open("wb") as file:
        write_po(file, new, width=100, include_lineno=False)


def problems(catalogue: Catalog, wanted: Catalog) -> Iterator[str]:
    for sentence in filter(lambda each: each.id, wanted):
        entry = catalogue.get(sentence.id, sentence.context)
        if not entry or entry.id != sentence.id or entry.fuzzy or not all(forms(entry.string)):
            yield f"missing: {forms(sentence.id)[0]!r}"
        else:
            yield from (f"{fault}: {forms(entry.id)[0]!r}" for fault in _faults(entry, catalogue))
    for entry in catalogue:
        if entry.id and not wanted.get(entry.id, entry.context):
            yield f"stale: {forms(entry.id)[0]!r}"


def forms(text: str | list[str] | tuple[str, ...] | None) -> list[str]:
    """A sentence's singular and plurals, or just itself."""
    return [text or ""] if text is None or isinstance(text, str) else list(text)


def _faults(entry: Message, catalogue: Catalog) -> Iterator[str]:
    english, translated = forms(entry.id), forms(entry.string)
    if entry.pluralizable and len(translated) != catalogue.num_plurals:
        yield f"needs {catalogue.num_plurals} plural forms"
    form_of = c2py(catalogue.plural_expr)
    for form, text in enumerate(translated):
        # Russian's first form also serves 21, so it cannot leave the number out as English may.
        only_for_one = all(form_of(number) != form for number in range(2, 200))
        allowed = english if only_for_one else english[-1:]
        try:
            if _placeholders(text) not in map(_placeholders, allowed):
                yield "other placeholders"
        except ValueError:
            yield "unpaired braces"
        for lost in sorted(set(_LITERAL.findall(english[-1])) - set(_LITERAL.findall(text))):
            yield f"lacks {lost}"


def _placeholders(text: str) -> set[tuple[str | None, ...]]:
    return {tuple(field) for _, *field in Formatter().parse(text) if field[0] is not None}


def main() -> int:
    wanted, left = sentences(), 0
    for language in TRANSLATED:
        update(language, wanted)
        for problem in problems(read(language), wanted):
            print(f"{catalogue_path(language).relative_to(SOURCE.parent)}: {problem}")
            left += 1
    print(f"{len(wanted)} sentences in {len(TRANSLATED)} languages; {left} to put right.")
    return 1 if left else 0


if __name__ == "__main__":
    sys.exit(main())
