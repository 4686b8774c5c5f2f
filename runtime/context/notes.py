"""A chat's long-term notes: short, bounded, and removed only on purpose."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runtime.context.limits import Limits
from runtime.tokens import estimate_tokens, well_formed

NOTE_CHARS = 400
MOST_TOKENS = 2000
MARKER = "[notes]"  # separates a summary from the facts that follow it
MOST_FACTS = 5
TOOL = "remember"


@dataclass(frozen=True, slots=True)
class Note:
    """A note with its date and source. One from a release that kept neither has only its text."""

    text: str
    at: float = 0.0
    day: str = ""  # `at` as a date in its person's time zone, so that the prompt's bytes stay
    person: str = ""  # whose turn saved it, or whose words a compaction took it from
    name: str = ""  # that person's
    own: bool = False  # the text is that person's own statement, so a preference in it is followed
    words: str = ""  # otherwise, what they did write on the matter, which is followed instead
    read: str = ""  # otherwise, the tool whose result the turn had read
    summary_id: int = 0  # of the compaction that saved it
    supersedes: str = ""  # the key of the note that this compaction replaced
    chat: str = ""  # in a linked chat's view, the session that it belongs to

    @property
    def key(self) -> str:
        """Names the note without holding its words."""
        said = f"{self.at!r} {self.text}".encode(errors="replace")
        return hashlib.blake2b(said, digest_size=5).hexdigest()

    @property
    def followed(self) -> str:
        """The words that count as its person's own instruction, if any do."""
        return self.text if self.own else self.words


def room(limits: Limits) -> int:
    return min(MOST_TOKENS, limits.unscaled(limits.budget // 10))


def one_line(text: str) -> str:
    return " ".join(well_formed(text).split())


def has(notes: Iterable[str], note: str) -> bool:
    return note.casefold().rstrip(".") in (known.casefold().rstrip(".") for known in notes)


def added(notes: Sequence[str], new: Iterable[str], tokens: int) -> tuple[str, ...]:
    """The notes, plus each new note that fits in `tokens`. No old note is ever dropped."""
    kept = list(notes)
    for note in map(one_line, new):
        fits = 0 < len(note) <= NOTE_CHARS and sum(map(estimate_tokens, [*kept, note])) <= tokens
        if fits and not has(kept, note):
            kept.append(note)
    return tuple(kept)


def split_facts(answer: str) -> tuple[str, list[str]]:
    """A summarising model's answer, as the summary and the facts to keep."""
    lines = answer.splitlines()
    marks = [n for n, line in enumerate(lines) if line.strip(" *#:`").lower() == MARKER]
    if not marks:
        return answer, []
    facts = (line.strip().removeprefix("- ").removeprefix("* ") for line in lines[marks[-1] + 1 :])
    real = [fact for fact in facts if fact.strip("-(). ").lower() not in ("", "none")]
    return "\n".join(lines[: marks[-1]]).strip(), real[:MOST_FACTS]
