"""`make real-bots`."""

import argparse
import asyncio
import hashlib
import os
import shutil
import sys
import tomllib
from collections.abc import AsyncIterator
from pathlib import Path

from benchmarks.bench.peers import NANOBOT_VERSION, install_nanobot
from benchmarks.moving_in import past
from benchmarks.moving_in.peers import (
    FORUM,
    REMINDER,
    Emulators,
    Nanobot,
    OpenClaw,
    Peer,
    environment,
    install_openclaw,
)
from tests.fakes.discord_api import FakeDiscord
from tests.fakes.model import Answer
from tests.world import ADMIN, GROUP, MEMBER, STRANGER, everything, free_port, to_toml

BOTS = f"nanobot-{NANOBOT_VERSION}", "openclaw-2026.9.6", "openclaw-2026.5.28"
LONGTHREAD = sys.executable, "-m", "bot"


def _contents(folder: Path) -> dict[Path, bytes]:
    files = filter(Path.is_file, folder.rglob("*"))
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


async def _migrate(peer: Peer, config: Path) -> str:
    command = "migrate", peer.name, str(peer.folder), "--config", str(config)
    process = await asyncio.create_subprocess_exec(
        *LONGTHREAD,
        *command,
        env=os.environ | {"MCP_KEY": environment(peer)["MCP_KEY"]},
        stdout=asyncio.subprocess.PIPE,
    )
    return (await process.communicate())[0].decode()


async def _findings(peer: Peer, on: Emulators) -> AsyncIterator[tuple[str, object]]:
    await past.live(peer, on)
    config, before = peer.home / "longthread" / "config.toml", _contents(peer.folder)
    config.parent.mkdir()
    config.write_text(f'data_dir = "data"\n\n[gateway]\nport = {free_port()}\n')
    print(report := await _migrate(peer, config))
    secrets = on.model.api_key, on.telegram.token, on.discord.token, "mcp-secret-key"
    yield "no secret is printed", not any(secret in report for secret in secrets)
    yield "a second run adds nothing", "Nothing was added" in await _migrate(peer, config)
    yield "the source is unchanged", _contents(peer.folder) == before
    tables = tomllib.loads(config.read_text())
    for name, channel in tables["channels"].items():
        channel |= getattr(on, name).settings | {"rate_limit": False}
    config.write_text(to_toml(tables))
    await past.until(lambda: not on.telegram.polling)
    with (peer.home / "longthread.log").open("wb") as log:
        command = *LONGTHREAD, "run", "--config", str(config)
        daemon = await asyncio.create_subprocess_exec(*command, stdout=log, stderr=log)
    try:
        async for finding in _asked(peer, on):
            yield finding
    finally:
        daemon.terminate()
        await daemon.wait()


async def _asked(peer: Peer, on: Emulators) -> AsyncIterator[tuple[str, object]]:
    telegram, model = on.telegram, on.model
    model.respond = lambda _: "Yes."

    async def ask(text: str, **where: int) -> str:
        before = len(telegram.sent)
        telegram.say(text, **where)
        await past.until(lambda: telegram.sent[before:])
        return str(telegram.sent[before].text)

    words = [*past.WORDS.values(), past.DISCORD_WORD]
    places = {}, {"user": MEMBER}, {"chat": GROUP}, {"chat": FORUM, "topic": past.TOPIC}
    for (chat, word), where in zip(past.WORDS.items(), places, strict=True):
        await ask(f"{telegram.mention} What did I tell you?", **where)
        known = [w for w in words if w in everything(model.requests[-1])]
        yield f"{chat} knows its own past, and no other", known == [word]
    if peer.has_discord:
        before = len(on.discord.sent)
        await on.discord.say("What did I tell you?")
        await past.until(lambda: on.discord.sent[before:])
        yield "Discord knows its past", past.DISCORD_WORD in everything(model.requests[-1])
    else:  # nanobot keeps only a summary of it
        search = Answer(calls=[("search_history", {"query": "bicycle"})])
        model.respond = lambda seen: "Yes." if seen.messages[-1].role == "tool" else search
        await ask("Look it up.")
        yield "talk from before /new is found", "green" in model.requests[-1].messages[-1].text
        search = Answer(calls=[("search_history", {"query": "nobody asked"})])
        await ask(f"{telegram.mention} Look it up.", chat=GROUP)
        yield "overheard talk is found", "about this" in model.requests[-1].messages[-1].text
        model.respond = lambda _: "Yes."
    for _ in range(30):  # the daemon does not wait for the server to start
        if has_tools := "mcp_helper__" in str(model.requests[-1].body):
            break
        await asyncio.sleep(1)
        await ask("And now?")
    yield "the MCP server's tools are there", has_tools
    soul = (peer.folder / "workspace" / "SOUL.md").read_text().strip()
    yield "the persona is in the prompt", soul[-80:] in model.requests[-1].system
    yield "the schedule is its maker's", REMINDER in await ask("/jobs", user=ADMIN)
    yield "who was paired gets in", await ask("Hello", user=past.PAIRED) == "Yes."
    yield "a stranger does not", await ask("Hello", user=STRANGER) != "Yes."


async def _check(bot: str, home: Path) -> bool:
    name, _, version = bot.partition("-")
    shutil.rmtree(folder := home / "moving-in" / bot, ignore_errors=True)
    folder.mkdir(parents=True)
    peer: Peer = (
        Nanobot(install_nanobot(home), folder)
        if name == "nanobot"
        else OpenClaw(install_openclaw(home, version), folder)
    )
    passed = True
    async with (
        past.LenientModel(200_000) as model,
        past.LenientTelegram() as telegram,
        FakeDiscord() as discord,
    ):
        async for what, holds in _findings(peer, Emulators(model, telegram, discord)):
            print(f"{'ok' if holds else 'FAILED':6} {bot}: {what}", flush=True)
            passed &= bool(holds)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description="Move in from the real bots, on the emulators.")
    parser.add_argument("--bots", nargs="+", default=BOTS, help=f"Default: {' '.join(BOTS)}")
    usual = Path(__file__).resolve().parents[2] / ".bench_cache"
    parser.add_argument("--home", type=Path, default=usual, help="Where they are installed.")
    options = parser.parse_args()
    results = [asyncio.run(_check(bot, options.home.absolute())) for bot in options.bots]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
