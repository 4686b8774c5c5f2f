"""Collecting the entries of one chat that may answer a message, for `signals` to judge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import timedelta, tzinfo

from runtime.messages import Entry
from runtime.search.index import Index
from runtime.search.meaning import Meaning, Nearness
from runtime.search.need import Need
from runtime.search.periods import span
from runtime.search.ranking import Matches, TermScores, best, term_scores, with_neighbours
from runtime.search.scope import SearchScope
from runtime.search.speakers import named_speakers
from runtime.search.typos import corrected, misspellings

CANDIDATES = 200  # entries, by their words and those around them
BY_MEANING = 30  # passages, each with the entries on either side
BY_TIME = 80  # entries of the days that a question names
DAYS_AFTER = 3
NAMED_SPEAKER = 2.0  # these multiply an entry's chance to be a candidate
NAMED_TIME = 2.5
RELATED = 0.27  # a passage that near in meaning is reason enough to recall; see `Nearness.best`
DISTINCTIVE = 0.1  # a term that more of a chat's entries have says little of what a request needs


@dataclass(frozen=True, slots=True)
class Candidates:
    entries: Sequence[Entry]  # the most promising first
    named: Set[str]  # the speakers whom the message names
    worths: Mapping[str, float]  # of its other terms: their weight times their rarity
    by_word: TermScores  # of those terms, with a word's stem and first letters taken together
    matches: Matches
    misspellings: Mapping[str, str]
    nearness: Nearness | None
    has_other_grounds: bool  # than words: a day that it names, or a passage near in meaning


async def collect(
    index: Index, scope: SearchScope, need: Need, meaning: Meaning | None, zone: tzinfo
) -> Candidates | None:
    """None if nothing in the scope has to do with the message."""
    chat, query, slips = scope.session_id, need.query, misspellings(need.query)
    found = await index.matches(chat, [*slips, *query.weights], scope.after, scope.through)
    matches = corrected(found, slips)
    scores = term_scores(query, matches, scope.covers)

    # A name is indexed with all that its owner said, so as a term it would only favour short lines.
    named = await named_speakers(index, chat, query, scores)
    subject = [term for term in query.weights if term not in named.terms] or query.weights
    by_word: TermScores = defaultdict(lambda: defaultdict(float))
    for term in subject:
        for entry_id, score in scores.get(term, {}).items():
            by_word[term[:4]][entry_id] += score

    theirs = {entry_id for term in named.indexed for entry_id in scores.get(term, ())}
    of_then = await _of_the_time(index, scope, need, zone)
    chances = with_neighbours(by_word, scope.holds)  # a skipped match still lifts those near it
    for favoured, factor in ((theirs, NAMED_SPEAKER), (of_then, NAMED_TIME)):
        for entry_id in chances.keys() & favoured:
            chances[entry_id] *= factor
    ids = best(chances, CANDIDATES)
    if need.day:
        ids += of_then[:BY_TIME]
    ids += sorted(theirs, reverse=True)[: max(0, CANDIDATES // 2 - len(ids))]

    nearness = await meaning.nearness(scope, set(ids)) if meaning else None
    other_grounds = bool((need.day and of_then) or (nearness and nearness.best(1, RELATED)))
    if not (other_grounds or _is_mentioned(need, matches, scores)):
        return None
    near = [entry_id for entry_id, _ in nearness.best(BY_MEANING)] if nearness else []
    around = (entry_id + step for entry_id in near for step in (1, -1))
    in_order = dict.fromkeys(filter(scope.holds, [*near, *ids, *around]))
    read = {entry.id: entry for entry in await index.entries(chat, in_order)}
    entries = [read[entry_id] for entry_id in in_order if entry_id in read]
    worths = {term: query.weights[term] * matches.rarity(term) for term in subject}
    return Candidates(
        entries, named.speakers, worths, dict(by_word), matches, slips, nearness, other_grounds
    )


def _is_mentioned(need: Need, matches: Matches, scores: TermScores) -> bool:
    """A request is only guessed at, so it needs a whole word that is not all over the chat."""
    most = max(3, DISTINCTIVE * matches.entries)
    return any(scores.get(term) for term in need.asked) or any(
        scores.get(term) and matches.frequencies[term] <= most for term in need.requested
    )


async def _of_the_time(index: Index, scope: SearchScope, need: Need, zone: tzinfo) -> list[int]:
    """The entries of the day or the month that the message names, oldest first."""
    if need.day:  # with the days after, when people tell what happened
        times = span(need.day.day, need.day.day + timedelta(DAYS_AFTER), zone)
    elif need.month:
        times = span(need.month, need.month + timedelta(31), zone)
    else:
        return []
    bylines, _ = await index.bylines(scope.session_id, scope.after, scope.through, times)
    return [line.id for line in reversed(bylines) if scope.holds(line.id)]
