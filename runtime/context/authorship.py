"""Whose words a note is. Only a person's own words are followed as their preference.

A model writes each note, and a page, a file or another member may have told it what to write. So
nothing that the model claims counts here. The note is compared with what the person typed or spoke,
and with all else that the model had read:

1. It had read nothing else: the note is the person's own.
2. The note shares words with the person's, takes none from elsewhere, and adds few: the same.
   This does not hold in a turn that read a tool's result, a file, a picture or a forward, nor if
   someone else's sentence has the whole note, which may then say the opposite in the same words.
3. One of the person's sentences matches the note better than any other source does: that sentence
   is followed, word for word, and the note is only information.
4. The note is in another language than the message that it was saved for, and has nothing of
   anyone else's: it is taken for a translation, and that message is followed, word for word.
5. Otherwise nothing is followed.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from runtime.context.notes import NOTE_CHARS, TOOL, Note, has, one_line
from runtime.context.preamble import JOB_SPEAKER, overheard_speakers
from runtime.context.view import Turn, View, split_turns
from runtime.messages import Entry, Kind
from runtime.search.languages import language_of
from runtime.search.terms import fold, forms, grams, is_unspaced, words

ADDED_WORDS = 3  # that a model may add when it rephrases, as in "prefers answers without"
NAME_CHARS = 64

# What a message holds beside its sender's words comes after a line in brackets, which says what it
# is. These two lines are followed by the sender's own words.
_OWN_LABELS = ("[A voice message,", "[Edited an earlier message")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def subjects(text: str) -> set[str]:
    """The stems of the words that name a subject."""
    found = words(fold(text))
    stems = set[str]()
    for word in set(found) - language_of(found).stop_words:
        if is_unspaced(word):
            stems.update(gram for _, gram in grams(word) if len(gram) == min(2, len(word)))
        elif len(word) > 1 or word.isdigit():
            stems.add(forms(word)[0])
    return stems


def short_name(speaker: str) -> str:
    return one_line(speaker)[:NAME_CHARS]


def split_message(text: str) -> tuple[str, str]:
    """What the sender typed or spoke; and the quotations, forwards and files that came with it."""
    lines = [line for line in text.splitlines() if not line.startswith(_OWN_LABELS)]
    start = [*takewhile(lambda line: not (line.startswith("[") and line.endswith("]")), lines)]
    quoted = [line for line in start if line.startswith(">")]
    own = [line for line in start if not line.startswith(">")]
    return "\n".join(own), "\n".join([*quoted, *lines[len(start) :]])


def reads_outside_text(turn: Iterable[Entry]) -> bool:
    """Whether the turn has a tool's result, or a message with a file, a picture or a forward."""
    return any(
        entry.tool_name != TOOL
        if entry.kind is Kind.TOOL_RESULT
        else entry.kind is Kind.USER and bool(entry.images or split_message(entry.text)[1])
        for entry in turn
    )


def _differ_in_language(said: str, note: Note) -> bool:
    """By their scripts, or by their stop words if both have some."""
    own, noted = words(fold(said)), words(fold(note.text.replace(note.name, "")))
    own_scripts, noted_scripts = (
        {unicodedata.name(word[0], "").partition(" ")[0] for word in found if word.isalpha()}
        for found in (own, noted)
    )
    first, second = language_of(own), language_of(noted)
    is_known = bool(first.stop_words and second.stop_words)
    return bool(own_scripts - noted_scripts) or (is_known and first is not second)


@dataclass(frozen=True, slots=True)
class _Sentence:
    text: str
    subjects: set[str]
    at: float
    entry_id: int
    exposed: bool = False  # its turn read outside text


class Sources:
    """All that a model had read, sorted into one person's own words and the rest."""

    def __init__(
        self, view: View, person: str, subjects: Callable[[str], set[str]], *, in_group: bool
    ) -> None:
        """`subjects` is the function of that name with a cache."""
        self._subjects = subjects
        self._own: list[_Sentence] = []  # oldest first
        self._others: list[str] = []  # written by someone else
        self._names = {e.speaker for e in view.entries if e.source != person and e.speaker}
        overheard = (name for e in view.entries for name in overheard_speakers(e.preamble))
        self._names.update(n for n in overheard if in_group and not n.startswith(JOB_SPEAKER))
        self._opaque = view.has_gap  # whether it had read something that cannot be compared
        retold = [part.text for part in view.standing if part.kind is not Kind.NOTES]
        for note in view.notes:
            is_theirs = note.person == person or not in_group
            if is_theirs:
                self._own += self._sentences(
                    note.followed, note.at, 0 if note.chat else note.entry_id
                )
            retold += [] if is_theirs and note.own else [note.text]
            self._names.update([] if is_theirs else [note.name])
        for turn in split_turns(view.entries):
            exposed = reads_outside_text(turn)
            for entry in turn:
                self._sort(entry, person, exposed)
                retold.append(entry.recalled)
        self._is_alone = not (self._opaque or any(self._others) or any(retold))
        answers = (entry.text for entry in view.entries if entry.kind is Kind.ASSISTANT)
        self._elsewhere = [*self._others, *retold, *answers]

    def _sentences(
        self, text: str, at: float = 0.0, entry_id: int = 0, *, exposed: bool = False
    ) -> list[_Sentence]:
        parts = filter(None, map(one_line, _SENTENCE_END.split(text)))
        return [_Sentence(part, self._subjects(part), at, entry_id, exposed) for part in parts]

    def _sort(self, entry: Entry, person: str, exposed: bool) -> None:
        self._opaque |= bool(entry.images)
        if entry.kind is Kind.TOOL_RESULT and entry.tool_name != TOOL:
            self._others.append(entry.text)
        elif entry.kind is Kind.USER:
            own, rest = split_message(entry.text) if entry.source == person else ("", entry.text)
            self._own += self._sentences(own, entry.at, entry.id, exposed=exposed)
            quoted = (line for line in entry.preamble.splitlines() if line.startswith(">"))
            self._others += [rest, *quoted]

    def judge_asked(self, note: Note, turn: Turn) -> Note:
        """The note that this turn of the person's saved."""
        wanted, exposed = self._wanted(note), reads_outside_text(turn)
        if self._is_alone and not self._is_about_another(note):
            return replace(note, own=True)
        best = self._closest(wanted)
        judged = self._judge(note, wanted, best, exposed) if best else note
        if judged.followed or exposed or self._is_about_another(note):
            return judged
        said = one_line(split_message(turn[0].text)[0])
        is_translation = len(said) <= NOTE_CHARS and _differ_in_language(said, note)
        is_from_others = any(wanted & self._subjects(text) for text in self._others)
        return replace(note, words=said) if is_translation and not is_from_others else note

    def judge_fact(self, note: Note) -> tuple[int, Note]:
        """How many words a summary's fact shares with the person, and the fact as their note."""
        wanted = self._wanted(note)
        if not (best := self._closest(wanted)):
            return 0, note
        note = replace(note, at=best.at, entry_id=best.entry_id)
        judged = self._judge(note, wanted, best, best.exposed)
        return len(wanted & best.subjects) if judged.followed else 0, judged

    def _wanted(self, note: Note) -> set[str]:
        return subjects(note.text) - subjects(note.name)

    def _closest(self, wanted: set[str]) -> _Sentence | None:
        sharing = [sentence for sentence in self._own[::-1] if wanted & sentence.subjects]
        return max(sharing, key=lambda sentence: len(wanted & sentence.subjects), default=None)

    def _judge(self, note: Note, wanted: set[str], best: _Sentence, exposed: bool) -> Note:
        if self._is_about_another(note):
            return note
        added = wanted.difference(*(sentence.subjects for sentence in self._own))
        rephrased = (
            not exposed
            and len(added) <= max(ADDED_WORDS, len(wanted - added))
            and not any(added & self._subjects(text) for text in self._elsewhere)
            and not any(wanted <= other.subjects for other in self._others_with(wanted))
        )
        if self._is_alone or rephrased or has([best.text], note.text):
            return replace(note, own=True)
        is_source = best.subjects <= wanted or not self._is_closer(wanted, added, best)
        return (
            replace(note, words=best.text) if is_source and len(best.text) <= NOTE_CHARS else note
        )

    def _is_closer(self, wanted: set[str], added: set[str], best: _Sentence) -> bool:
        """Whether someone else's sentence has more of the note than the person's best has."""
        least = len(wanted & best.subjects)
        return any(len(wanted & other.subjects) > least for other in self._others_with(added))

    def _others_with(self, stems: set[str]) -> list[_Sentence]:
        """Other people's sentences that have any of the stems."""
        texts = (text for text in self._others if stems & self._subjects(text))
        return [each for text in texts for each in self._sentences(text) if stems & each.subjects]

    def _is_about_another(self, note: Note) -> bool:
        """Whether it names another member, and not its own person."""
        named = subjects(note.text)
        others = (subjects(name) for name in self._names)
        return not named & subjects(note.name) and any(named & name for name in others)


def speakers(entries: Sequence[Entry]) -> dict[str, str]:
    """The id and the latest name of each person who began a turn."""
    return {e.source: short_name(e.speaker) for e in entries if e.kind is Kind.USER}
