"""Fit the weights in `runtime/search/scoring.py`, on the conversations that are for tuning.

    python -m benchmarks.memory.fit LOCOMO BEAM

The model is a softmax over each question's candidate passages, and each labelled entry should get
as much of it as possible. Signals that these data sets cannot tell about keep their weights: they
have two speakers, few dates, and labels for whole entries only.
"""

import argparse
import asyncio
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from benchmarks.memory.data import Conversation, hasty, read
from benchmarks.memory.rig import CHAT, RememberingEmbedder, open_rig
from runtime.messages import Entry, Kind
from runtime.search.candidates import collect
from runtime.search.meaning import Embeddings
from runtime.search.need import Need, need_of
from runtime.search.passages import Passage
from runtime.search.scope import SearchScope
from runtime.search.scoring import BY_WORDS, BY_WORDS_AND_MEANING, Signals
from runtime.search.signals import judge
from runtime.search.vectors import Embedder
from runtime.store.base import Change
from runtime.store.state import SessionState

SET_BY_JUDGEMENT = (
    "best_of_entry",
    "about_named",
    "by_asker",
    "asked_of_model",
    "named_day",
    "days_after",
)
SHRINKAGE = 0.002
STEPS = 300


@dataclass(frozen=True, slots=True)
class Example:
    need: Need
    judged: list[tuple[Passage, Signals]]
    evidence: frozenset[int]  # entry ids


async def examples(
    conversation: Conversation, overheard: bool, embedder: Embedder | None
) -> list[Example]:
    entries = [
        Entry(Kind.CONTEXT if overheard else Kind.USER, x.text, n, x.at, speaker=x.speaker)
        if overheard or x.speaker == conversation.person
        else Entry(Kind.ASSISTANT, x.text, n, x.at)
        for n, x in enumerate(conversation.lines, 1)
    ]
    scope, found = SearchScope(CHAT, 0, len(entries)), []
    today = datetime.fromtimestamp(entries[-1].at, UTC).date()
    with tempfile.TemporaryDirectory() as folder:
        async with open_rig(Path(folder, "fit.db"), embedder) as rig:
            await rig.store.commit(Change(CHAT, entries, state=SessionState()))
            await rig.embed()
            embeddings = embedder and Embeddings(embedder, rig.store.vectors)
            for question in conversation.questions:
                if need := need_of(question.text, conversation.asker, today):
                    meaning = embeddings and await embeddings.meaning_of(need.text)
                    if candidates := await collect(rig.store.index, scope, need, meaning, UTC):
                        evidence = frozenset(place + 1 for place in question.evidence)
                        found.append(Example(need, judge(candidates, need, "", UTC), evidence))
    return found


async def tuning_sets(
    locomo: Path, beam: Path, embedder: Embedder | None
) -> dict[str, list[Example]]:
    talks, chats = ([each for each in read(folder) if each.tuned_on] for folder in (locomo, beam))
    sets = {
        "direct": (talks, False),
        "overheard": (talks, True),
        "hasty": (list(map(hasty, talks)), True),
        "beam": (chats, False),
    }
    return {
        name: [x for each in conversations for x in await examples(each, overheard, embedder)]
        for name, (conversations, overheard) in sets.items()
    }


def fit(sets: dict[str, list[Example]], start: Signals) -> Signals:
    """Gradient ascent with Adam. Each set counts the same, and within it each question."""
    rows, questions, labels, shares = [], [], [], []
    for number, (size, x) in enumerate((len(each), x) for each in sets.values() for x in each):
        present = sorted(x.evidence.intersection(passage.entry.id for passage, _ in x.judged))
        for passage, signals in x.judged:
            rows.append(signals)
            questions.append(number)
            is_evidence = passage.entry.id in present
            labels.append(len(shares) + present.index(passage.entry.id) if is_evidence else -1)
        shares += [1 / len(x.evidence) / size / len(sets)] * len(present)
    table, question, label = np.array(rows, np.float32), np.array(questions), np.array(labels)
    good = np.flatnonzero(label >= 0)
    free = np.array([name not in SET_BY_JUDGEMENT for name in Signals._fields])
    weights, mean, square = np.array(start, np.float32), 0.0, 0.0
    for step in range(1, STEPS + 1):
        odds = np.exp((table @ weights).astype(float))
        of_label = np.bincount(label[good], odds[good])[label[good]]
        wanted = np.zeros(len(odds))
        wanted[good] = np.array(shares)[label[good]] * odds[good] / of_label
        given = odds * (np.bincount(question, wanted) / np.bincount(question, odds))[question]
        slope = (wanted - given).astype(np.float32) @ table - SHRINKAGE * weights
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        weights += free * 0.1 * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-9)
    return Signals(*(round(float(weight), 1) for weight in weights))


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("locomo", type=Path)
    parser.add_argument("beam", type=Path)
    options, embedder = parser.parse_args(), RememberingEmbedder()
    try:
        for model, start in ((None, BY_WORDS), (embedder, BY_WORDS_AND_MEANING)):
            print(fit(await tuning_sets(options.locomo, options.beam, model), start))
    finally:
        await embedder.close()


if __name__ == "__main__":
    asyncio.run(main())
