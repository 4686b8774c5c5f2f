"""What `sessions import` takes, and how long a quiet chat waits beside it. It needs Linux.

The daemon and the import are whole processes, between loopback emulators, with a model that answers
at once. The messages are of made-up words with the frequencies of Zipf's law.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench.peers import Longthread, Setup
from benchmarks.bench.process import started
from benchmarks.bench.run import FIRST_CHAT, PAUSE, converse
from benchmarks.bench.stage import Stage
from tests.runtime.exchange.exports import telegram_message

VOCABULARY = 50_000


def texts(fewest_words: int, most_words: int) -> Iterator[str]:
    chance = random.Random(1)
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(2, 4))) for _ in range(VOCABULARY)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    while True:
        count = chance.randint(fewest_words, most_words)
        yield " ".join(chance.choices(words, cum_weights=weights, k=count))


def write_log(path: Path, count: int) -> None:
    roles = itertools.cycle(("user", "assistant"))
    with path.open("w") as file:
        for text in itertools.islice(texts(5, 100), count):
            print(json.dumps({"role": next(roles), "content": text}), file=file)


def write_telegram(path: Path, count: int = sys.maxsize, size: int = sys.maxsize) -> None:
    """Like the real one, it is indented, and has each text twice."""
    with path.open("w") as file:
        written = file.write('{"name": "Big", "type": "private_group", "id": 500, "messages": [\n')
        for number, text in enumerate(itertools.islice(texts(2, 30), count)):
            entities = [{"type": "plain", "text": text}]
            message = telegram_message(number, text, 1000 + number % 9, text_entities=entities)
            written += file.write(",\n" * bool(number) + json.dumps(message, indent=3))
            if written >= size:
                break
        file.write("\n]}")


def run_import(config: Path, file: Path, session_id: str) -> str:
    command = "sessions", "import", file, "--session", session_id, "--config", config
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "bot", *command], stdout=subprocess.PIPE) as child:
        report = child.stdout.read().decode().partition("\n")[0] if child.stdout else ""
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit("The import failed.")
    cpu, memory = used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6
    return (
        f"{report}\n  {file.stat().st_size / 1e6:.0f} MB in {time.perf_counter() - began:.0f} s,"
        f" {cpu:.0f} s of CPU, {memory:.0f} MB of memory"
    )


async def measure(folder: Path, messages: int, megabytes: int) -> None:
    files = [folder / "log.jsonl", folder / "result.json"]
    if megabytes:
        write_telegram((files := files[1:])[0], size=megabytes * 1_000_000)
    else:
        write_log(files[0], messages)
        write_telegram(files[1], messages)
    async with Stage() as stage, started(Longthread(), Setup(folder, stage.url), stage) as program:
        await program.watch(stage.polled.wait())
        await program.watch(converse(stage, FIRST_CHAT, 1))
        alone = await program.watch(converse(stage, FIRST_CHAT + 1, 50, PAUSE))
        print(f"With no import, the worst of {len(alone)} turns: {max(alone) * 1000:.0f} ms")
        chats = itertools.count(FIRST_CHAT + 2)
        for file in files:
            arguments = folder / "config.toml", file, f"console:{file.stem}"
            importing, turns = asyncio.create_task(asyncio.to_thread(run_import, *arguments)), []
            while not importing.done():
                turns += await program.watch(converse(stage, next(chats), 10, PAUSE))
            print(f"{await importing}; the worst of {len(turns)} turns: {max(turns) * 1000:.0f} ms")
        print(f"The database has {database_size(folder) / 1e6:.0f} MB.")


def database_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("data/longthread.db*"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.imports", description=__doc__)
    parser.add_argument("--messages", type=int, default=20_000, help="in each file (20,000)")
    parser.add_argument("--megabytes", type=int, default=0, help="one export of this size instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), arguments.messages, arguments.megabytes))


if __name__ == "__main__":
    main()
