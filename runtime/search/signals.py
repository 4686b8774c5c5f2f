"""Reading each candidate passage's `Signals` off its words, author, time and setting."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime, tzinfo
from itertools import pairwise

from runtime.messages import Entry, Kind
from runtime.search.candidates import DAYS_AFTER, Candidates
from runtime.search.languages import SPACED, language_of
from runtime.search.matching import Matched, is_chance, is_output, matched
from runtime.search.need import Need
from runtime.search.passages import Passage, author
from runtime.search.ranking import SEEDS, best, spread, totals
from runtime.search.requests import is_noise
from runtime.search.scoring import Signals
from runtime.tokens import byte_length

NEAR, AROUND = 0.85, 0.95  # the share of a match's score that reaches the next entry
MEANING_NEAR = 0.7
GOOD_MATCH = 0.4  # of the best score
PAUSE = 3 * 3600.0
LINE_BYTES = 120
MOST_DEVIATIONS = 6.0
# A passage without a vector is taken to be as near as one with such words mostly is.
DEVIATIONS_OF_THE_BEST_WORDS = 2.0

_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:day|date|month|year|time))\b")
_TIME_WORDS = frozenset(
    {"yesterday", "today", "tomorrow", "tonight", "ago", "last", "next", "recently", "since"}
    | {f"{unit}{end}" for unit in ("day", "week", "weekend", "month", "year") for end in ("", "s")}
    | {*SPACED[0].weekdays, *SPACED[0].months}
)
_ASKS_THE_MODEL = re.compile(
    r"\b(?:(?:did|have|had) you|you(?:'ve)? (?:said|told|gave|wrote|found|\w{3,}ed)|your)\b"
)
_DIGIT = re.compile(r"\d")


def judge(
    candidates: Candidates, need: Need, place: str, zone: tzinfo
) -> list[tuple[Passage, Signals]]:
    by_entry = [found for found in matched(candidates, place) if found]
    whole = {term for term in candidates.worths if need.query.weights[term] == 1}
    if not candidates.has_other_grounds and is_chance(candidates, by_entry, whole):
        return []
    setting = _Setting(candidates, by_entry)
    clues = _Clues(need, candidates.named, zone)
    return [
        (each.passage, Signals(**signals, **clues.of(each)))
        for found in by_entry
        for each, signals in zip(found, setting.of(found), strict=True)
        if not is_noise(each.words) or setting.may_answer(each.passage.entry)
    ]


class _Setting:
    """The signals that compare a passage with the other candidates, and with those around it."""

    def __init__(self, candidates: Candidates, by_entry: Sequence[list[Matched]]) -> None:
        self._entries = {entry.id: entry for entry in candidates.entries}
        scores = {found[0].passage.entry.id: max(m.score for m in found) for found in by_entry}
        self._top = max(scores.values(), default=0.0) or 1.0
        self._own = {entry_id: score / self._top for entry_id, score in scores.items()}
        self._strength = min(1.0, self._top / (sum(candidates.worths.values()) or 1.0))

        by_word = candidates.by_word
        ids = sorted({*best(totals(by_word), SEEDS), *self._entries})
        self._near, self._around = (_shares(by_word, ids, decay) for decay in (NEAR, AROUND))

        self._nearness = candidates.nearness.of if candidates.nearness else None
        nearest: dict[int, float] = {}
        for (entry_id, _), deviations in (self._nearness or {}).items():
            nearest[entry_id] = max(nearest.get(entry_id, 0.0), min(deviations, MOST_DEVIATIONS))
        ids = sorted({*nearest, *self._entries}) if nearest else []
        self._meaning_near = dict(zip(ids, spread(nearest, ids, MEANING_NEAR), strict=True))

    def of(self, found: list[Matched]) -> Iterator[dict[str, float]]:
        entry = found[0].passage.entry
        here, own, last = entry.id, self._own, self._entries.get(entry.id - 1)
        shared = {
            "words_near": self._near.get(here, 0.0) * self._strength,
            "words_around": self._around.get(here, 0.0),
            "answers": self._answers(entry),
            "in_next": own.get(here + 1, 0.0),
            "in_second_last": own.get(here - 2, 0.0),
            "meaning_near": self._meaning_near.get(here, 0.0) / 3,
            "after_a_pause": self._follows_a_pause(entry, last),
        }
        for each in found:
            share = each.score / self._top
            signals = {
                "own_words": math.sqrt(share),
                "best_of_entry": share / own[here] - 1 if own[here] else 0.0,
            }
            if self._nearness is not None:
                guess = DEVIATIONS_OF_THE_BEST_WORDS * math.sqrt(share)
                deviations = self._nearness.get((here, each.passage.number), guess)
                signals["meaning"] = min(deviations, MOST_DEVIATIONS) / 3
                signals["meaning_unlike"] = min(deviations, 0.0) / 3
            yield shared | signals

    def may_answer(self, entry: Entry) -> bool:
        """A "yes" or an "ok" means something right after a match, and is filler anywhere else."""
        return any(self._own.get(entry.id - back, 0.0) >= GOOD_MATCH for back in range(4))

    def _answers(self, entry: Entry) -> float:
        """The score of the other side's last message, if that asks. An answer may take 3 lines."""
        for back in (1, 2, 3):
            if not (earlier := self._entries.get(entry.id - back)):
                break
            if (earlier.kind, earlier.speaker) != (entry.kind, entry.speaker):
                asks = "?" in earlier.text[-LINE_BYTES:]
                return self._own.get(earlier.id, 0.0) * asks / math.sqrt(back)
        return 0.0

    def _follows_a_pause(self, entry: Entry, last: Entry | None) -> bool:
        before = self._entries.get(entry.id - 2) or last
        return before is not None and entry.at - before.at > PAUSE


def _shares(
    by_word: Mapping[str, Mapping[int, float]], ids: Sequence[int], decay: float
) -> dict[int, float]:
    """A word counts once, however many entries around have it."""
    spreads = (spread(scores, ids, decay) for scores in by_word.values())
    sums = [*map(sum, zip(*spreads, strict=True))]
    top = max(sums, default=0.0) or 1.0
    return {entry_id: total / top for entry_id, total in zip(ids, sums, strict=False)}


class _Clues:
    """The signals that need only the passage and the message."""

    def __init__(self, need: Need, named: Set[str], zone: tzinfo) -> None:
        self._need = need
        self._named = named
        self._zone = zone
        text, said = need.query.text, re.findall(r"\w+", need.query.text)
        language = language_of(said)
        self._first_person = language.own or SPACED[0].own
        self._pairs = {pair for pair in pairwise(said) if language.stop_words.isdisjoint(pair)}
        self._asks_when = bool(_ASKS_WHEN.search(text))
        self._asks_the_model = bool(_ASKS_THE_MODEL.search(text))
        # A name before a comma or at the end is a form of address, and not the subject.
        first_names = "|".join(re.escape(name.split()[0]) for name in sorted(named))
        self._about = named and re.compile(rf"(?<!, )\b(?:{first_names})(?:['’]s)? \w", re.I)

    def of(self, found: Matched) -> dict[str, float]:
        passage, need = found.passage, self._need
        entry, text, size = passage.entry, passage.text, byte_length(passage.text)
        said_on = datetime.fromtimestamp(entry.at, self._zone).date()
        days = (said_on - need.day.day).days if need.day else -1
        certainty = need.day.certainty if need.day else 0.0
        by_named = author(entry.kind, entry.speaker, entry.tool_name) in self._named
        is_long = passage.number or not passage.is_last
        return {
            "word_pair": not self._pairs.isdisjoint(pairwise(found.words)),
            "by_named": by_named,
            "about_named": not by_named and bool(self._about and self._about.search(text)),
            "by_asker": need.query.first_person and need.asker == entry.speaker != "",
            "long_output": bool(is_output(entry) and is_long),
            "asked_of_model": self._asks_the_model and entry.kind is Kind.ASSISTANT,
            "named_month": said_on.month in need.query.months,
            "named_day": certainty * (days == 0),
            "days_after": certainty * (1 <= days <= DAYS_AFTER),
            "first_person": not self._first_person.isdisjoint(found.words),
            "short_question": size < 150 and text.endswith(("?", "？", "؟")),
            "substance": math.log(min(size, LINE_BYTES)) / 2,
            "depth": math.log1p(min(passage.number, 2)),
            "tells_when": self._asks_when and not _TIME_WORDS.isdisjoint(found.words),
            "digits": bool(_DIGIT.search(text)),
        }
