"""How much of the evidence for a question reaches the model, long after it was said.

    python benchmarks/recall.py FOLDER [--group | --overheard | --hasty] [--embeddings]
    python benchmarks/recall.py FOLDER --turns 100000

FOLDER holds LoCoMo or BEAM; see `memory/data.py`.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.memory.data import Conversation, Line, hasty, read
from benchmarks.memory.rig import CHAT, FILLER, RememberingEmbedder, open_rig, turns
from runtime.messages import Entry, Kind
from runtime.search.lookup import search
from runtime.search.recall import recall
from runtime.search.scope import SearchScope
from runtime.search.vectors import Embedder
from runtime.store.base import Change
from runtime.store.sql.store import SqliteStore
from runtime.system.clock import SystemClock
from runtime.tokens import estimate_tokens

COLUMNS = {  # each a part of a whole
    "per question": ("shares", "questions"),
    "strictly": ("strict shares", "questions"),
    "pooled": ("found", "evidence"),
    "attached": ("attached", "ordinary"),
}
LEGEND = """
per question  the mean share of a question's evidence that is in the request
strictly      the same, not counting text that another message has too, as pasted code often is
pooled        the first share, of all labels together
attached      of the messages sent once part of the chat had left the view, those that got passages
tokens        the mean size of the passages that those got"""


async def feed(
    conversation: Conversation, setting: str, database: Path, embedder: Embedder | None
) -> Counter[str]:
    tally: Counter[str] = Counter()
    async with open_rig(database, embedder) as rig:
        if setting in ("overheard", "hasty"):
            for line in conversation.lines:
                await rig.overhear(line)
        else:
            for line, reply in turns(conversation, setting == "group"):
                request = await rig.say(line, reply)
                await rig.embed()
                could_fire = any(e.kind in (Kind.SUMMARY, Kind.BREADCRUMB) for e in request)
                if could_fire and line.text != FILLER:
                    tally["ordinary"] += 1
                    if recalled := request[-1].recalled:
                        tally.update(attached=1, tokens=estimate_tokens(recalled))
        await rig.embed()
    return tally


def pieces(text: str, enough: int | None) -> set[str]:
    """Any one of these in the request counts as the text."""
    text = " ".join(text.split())
    size = min(enough or len(text), len(text))
    return {text[n : n + size] for n in range(0, len(text) - size + 1, 20)}


async def measure(
    conversation: Conversation, setting: str, folder: Path, embedder: Embedder | None
) -> Counter[str]:
    fed, asked, lines = folder / "fed.db", folder / "asked.db", conversation.lines
    tally = await feed(conversation, setting, fed, embedder)
    async with open_rig(fed, None) as rig:  # or each question would index the last lines anew
        await rig.store.index.matches(CHAT, [], 0, sys.maxsize)
    state, said = fed.read_bytes(), [" ".join(line.text.split()) for line in lines]
    for question in conversation.questions:
        asked.write_bytes(state)  # so that no question sees a trace of another
        async with open_rig(asked, embedder) as rig:
            request = await rig.say(Line(conversation.asker, question.text, lines[-1].at + 3600))
        shown = " ".join(" ".join(entry.content for entry in request).split())
        found = strictly = 0
        for place in question.evidence:
            seen = [p for p in pieces(lines[place].text, conversation.enough) if p in shown]
            others = "\n".join(said[:place] + said[place + 1 :]) if seen else ""
            found += bool(seen)
            strictly += any(piece not in others for piece in seen)
        tally.update(questions=1, evidence=len(question.evidence), found=found)
        tally["shares"] += found / len(question.evidence)
        tally["strict shares"] += strictly / len(question.evidence)
    return tally


def row(name: str, tally: Counter[str]) -> str:
    shares = (f"{tally[a] / tally[b]:.1%}" if tally[b] else "-" for a, b in COLUMNS.values())
    tokens = tally["tokens"] // tally["attached"] if tally["attached"] else "-"
    return f"{name:<10}" + "".join(f"{x:>14}" for x in (tally["questions"], *shares, tokens))


async def report(
    conversations: list[Conversation], setting: str, embedder: Embedder | None
) -> None:
    print(f"{'':<10}" + "".join(f"{heading:>14}" for heading in ("questions", *COLUMNS, "tokens")))
    totals: dict[str, Counter[str]] = {name: Counter() for name in ("tuned on", "held out", "all")}
    for conversation in map(hasty, conversations) if setting == "hasty" else conversations:
        with tempfile.TemporaryDirectory() as folder:
            tally = await measure(conversation, setting, Path(folder), embedder)
        print(row(conversation.name, tally), flush=True)
        totals["tuned on" if conversation.tuned_on else "held out"].update(tally)
        totals["all"].update(tally)
    print(*itertools.starmap(row, totals.items()), LEGEND, sep="\n")


async def report_with_embeddings(conversations: list[Conversation], setting: str) -> None:
    embedder = RememberingEmbedder()
    try:
        await embedder.ready()
        await report(conversations, setting, embedder)
    finally:
        await embedder.close()


async def report_times(conversations: list[Conversation], count: int, folder: Path) -> None:
    """In one chat that repeats the conversations until it has `count` turns."""
    lines = itertools.cycle(line for each in conversations for line in each.lines)
    questions = [asked.text for each in conversations for asked in each.questions][::10]
    store = await SqliteStore.open(folder / "large.db", SystemClock())
    try:
        scope, kinds = SearchScope(CHAT, 0, 2 * count), (Kind.ASSISTANT, Kind.USER)
        start = time.perf_counter()
        for first in range(1, scope.through + 1, 64):
            entries = [
                Entry(kinds[number % 2], line.text, number, line.at, speaker=line.speaker)
                for number in range(first, min(first + 64, scope.through + 1))
                for line in [next(lines)]
            ]
            await store.commit(Change(CHAT, entries))
        print(f"store and index: {(time.perf_counter() - start) * 1000 / count:.2f} ms a turn")
        for name, texts, look in (
            ("recall", questions, lambda text: recall(store.index, scope, text, "", 800, UTC)),
            ("search", questions, lambda text: search(store.index, scope, text, 10)),
            (
                "absent phrase",
                ["nobody ever said this"] * 3,
                lambda text: search(store.index, scope, text, 10, phrase=True),
            ),
        ):
            times = []
            for text in texts:
                start = time.perf_counter()
                await look(text)
                times.append((time.perf_counter() - start) * 1000)
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
    finally:
        await store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    settings = parser.add_mutually_exclusive_group()
    for name, meaning in {
        "group": "both speakers are members of a group, and address the bot with every line",
        "overheard": "both are members of a group, and the bot is addressed only at the end",
        "hasty": "the same, with a clause on each line, in lower case, and with typos",
    }.items():
        settings.add_argument(
            f"--{name}", dest="setting", action="store_const", const=name, help=meaning
        )
    parser.add_argument("--embeddings", action="store_true", help="with the default local model")
    parser.add_argument("--turns", type=int, help="only time searches, in a chat this long")
    options = parser.parse_args()
    if not (conversations := read(options.folder)):
        parser.error(f"{options.folder} holds neither LoCoMo's files nor BEAM's folders")
    if options.turns:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(report_times(conversations, options.turns, Path(folder)))
    elif options.embeddings:
        asyncio.run(report_with_embeddings(conversations, options.setting))
    else:
        asyncio.run(report(conversations, options.setting, None))


if __name__ == "__main__":
    main()
