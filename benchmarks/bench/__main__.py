"""Measures Longthread beside nanobot and a floor, and prints a Markdown table.

Each program is a whole process, and gets the same traffic from the same emulators on loopback.
A ratio is to the better of nanobot's two configurations, and names it. The exit status is 1 if
Longthread left a message unanswered; a missed target shows only in the table. It needs Linux.
"""

import argparse
import asyncio
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.bench.cost import busy, cost, pruning
from benchmarks.bench.load import jobs, photos, strangers, streamed
from benchmarks.bench.long_chat import long
from benchmarks.bench.peers import (
    FLOOR,
    HERE,
    LONGTHREAD,
    Floor,
    Longthread,
    Nanobot,
    Peer,
    install_nanobot,
)
from benchmarks.bench.report import NANOBOT, Row, circumstances, table
from benchmarks.bench.run import Run
from benchmarks.bench.speed import cpu, crowd, flat, idle, latency, start
from benchmarks.bench.storage import disk, imports, large

SCENARIOS = {
    s.__name__: s
    for s in (
        start,
        idle,
        cpu,
        streamed,
        latency,
        strangers,
        jobs,
        photos,
        crowd,
        long,
        disk,
        imports,
        large,
        pruning,
        cost,
        busy,
        flat,
    )
}
TOGETHER = "cost", "busy", "flat"  # they are long and time nothing, so they share the machine
PEERS = LONGTHREAD, *NANOBOT, FLOOR


async def play(run: Run, names: list[str]) -> list[Row]:
    rows = []
    for name in names:
        if name not in TOGETHER:
            rows += await SCENARIOS[name](run)
    for more in await asyncio.gather(*(SCENARIOS[n](run) for n in names if n in TOGETHER)):
        rows += more
    return [row for row in rows if row.cells]


def _options() -> argparse.Namespace:
    def positive(text: str) -> int:
        if int(text) < 1:
            raise argparse.ArgumentTypeError("must be at least 1")
        return int(text)

    lines = (f"  {name:<11}{s.__doc__.splitlines()[0]}" for name, s in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.bench",
        description=__doc__,
        epilog="scenarios:\n" + "\n".join(lines),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--only", nargs="+", choices=SCENARIOS, default=[*SCENARIOS], metavar="SCENARIO")
    add("--peers", nargs="+", choices=PEERS, default=PEERS, metavar="PEER", help=", ".join(PEERS))
    add("--size", type=positive, help="in place of each scenario's own")
    add("--repeats", type=positive, default=5, help="starts in `start` and `long` (5)")
    add("--limit", type=positive, default=120, help="seconds to answer all chats once (120)")
    add("--profile", type=Path, help="py-spy's record of Longthread: .svg, .json, or else text")
    add(
        "--home",
        type=Path,
        default=HERE.parents[1] / ".bench_cache",
        help="for nanobot's environment and the run's data; a RAM disk makes durability free",
    )
    options = parser.parse_args()
    if options.profile and (len(options.only) > 1 or options.only[0] in ("idle", "pruning")):
        parser.error("--profile needs --only with one scenario, other than idle and pruning")
    return options


def main() -> int:
    options = _options()
    for name in list(os.environ):
        if name.upper().startswith("LONGTHREAD_"):  # `pruning` runs a daemon in this process
            del os.environ[name]
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    home = options.home.resolve()
    home.mkdir(parents=True, exist_ok=True)
    ours: dict[str, Peer] = {LONGTHREAD: Longthread(), FLOOR: Floor()}
    peers = [ours.get(name) or Nanobot(name, install_nanobot(home)) for name in options.peers]
    began, load = time.monotonic(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="run-", dir=home) as folder:
        settings = options.size, options.limit, options.repeats, options.profile
        rows = asyncio.run(play(Run(peers, Path(folder), *settings), options.only))
    print(*table(rows), "", circumstances(home, load, time.monotonic() - began), sep="\n")
    return int(any(row.failed for row in rows))


if __name__ == "__main__":
    sys.exit(main())
