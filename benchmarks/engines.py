"""CPU and delay per turn on SQLite and on PostgreSQL, with the traffic of `make bench`.

    python -m benchmarks.engines [--chats 500] [--turns 200]

The server is a real one on loopback, with its defaults, and both engines flush each commit to disk.
"""

import argparse
import asyncio
import os
import tempfile
from pathlib import Path
from statistics import median, quantiles

from benchmarks.bench.peers import Longthread, Setup
from benchmarks.bench.process import Running, started
from benchmarks.bench.run import FIRST_CHAT, PAUSE, converse, warm_up
from benchmarks.bench.speed import TURNS_A_CHAT
from benchmarks.bench.stage import Stage
from tests.postgres import Server
from tests.world import free_port


async def measure(server: Server, url: str | None, chats: int, turns: int) -> dict[str, float]:
    """Milliseconds."""
    with tempfile.TemporaryDirectory() as folder:
        async with Stage() as stage:
            setup = Setup(Path(folder), stage.url, config={"store": {"url": url}} if url else {})
            async with started(Longthread(), setup, stage) as daemon:
                await warm_up(stage, daemon)
                seconds = await daemon.watch(converse(stage, FIRST_CHAT - 2, turns, PAUSE))
                database = Running(server.process, stage, 0, Path(os.devnull))  # for its CPU
                before = daemon.cpu(), database.cpu()
                talks = (converse(stage, FIRST_CHAT + n, TURNS_A_CHAT) for n in range(chats))
                await daemon.watch(asyncio.gather(*talks))
                await daemon.settle()
                ours, its = daemon.cpu() - before[0], database.cpu() - before[1]
    return {
        f"The daemon's CPU per turn, {chats} chats at once": 1000 * ours / chats / TURNS_A_CHAT,
        "The server's": 1000 * its / chats / TURNS_A_CHAT if url else 0,
        f"Message to reply, median of {turns} turns in one chat": 1000 * median(seconds),
        "95th percentile": 1000 * quantiles(seconds, n=20, method="inclusive")[-1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chats", type=int, default=500)
    parser.add_argument("--turns", type=int, default=200)
    options, load = parser.parse_args(), os.getloadavg()[0]
    with Server(free_port(), durable=True) as server:
        sqlite, postgres = (
            asyncio.run(measure(server, url, options.chats, options.turns))
            for url in (None, server.new_database())
        )
    print("| Work | SQLite | PostgreSQL |\n|---|---|---|")
    for work in sqlite:
        print(f"| {work} | {sqlite[work]:.1f} ms | {postgres[work]:.1f} ms |")
    print(f"\nThe load average was {load:.1f} at the start.")


if __name__ == "__main__":
    main()
