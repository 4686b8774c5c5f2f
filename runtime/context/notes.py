"""A chat's long-term notes: short, bounded, and removed only on purpose."""

from collections.abc import Iterable, Sequence

from runtime.context.limits import Limits
from runtime.tokens import estimate_tokens, well_formed

NOTE_CHARS = 400
MOST_TOKENS = 2000
MARKER = "[notes]"  # separates a summary from the facts that follow it
MOST_FACTS = 5
TOOL = "remember"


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
