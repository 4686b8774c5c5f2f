"""Gives a real bot a past: direct chats, a group, a topic, a schedule, a pairing and a reset."""

import asyncio
import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from benchmarks.moving_in.peers import FORUM, Emulators, Peer, environment
from tests.fakes.model import Answer
from tests.fakes.openai_api import FakeOpenAI
from tests.fakes.telegram_api import FakeTelegram
from tests.world import ADMIN, GROUP, MEMBER

PAIRED, TOPIC = 1003, 7
PATIENCE = 300  # seconds; OpenClaw starts slowly
# By session, a word that is said only there.
WORDS = {
    f"telegram:{ADMIN}": "Biscuit",
    f"telegram:{MEMBER}": "Quokka",
    f"telegram:{GROUP}": "Lighthouse",
    f"telegram:{FORUM}:{TOPIC}": "Zeppelin",
}
DISCORD_WORD = "Marzipan"


class LenientModel(FakeOpenAI):
    """Takes the fields that other bots send and Longthread does not, such as `temperature`."""

    def parse(self, body: Any) -> Any:
        known = "role", "content", "tool_calls", "tool_call_id"
        messages = [{key: m[key] for key in known if key in m} for m in body["messages"]]
        tools = {"tools": body["tools"]} if body.get("tools") else {}
        return super().parse(body | {"messages": messages} | tools)

    def _check_options(self, body: Any) -> None:
        pass

    def _check_order(self, messages: Any) -> None:
        pass


class LenientTelegram(FakeTelegram):
    """Takes HTML, as plain text. Longthread sends entities instead."""

    async def _send_message(self, params: Any, *more: Any) -> Any:
        plain = {key: value for key, value in params.items() if key != "parse_mode"}
        return await super()._send_message(plain, *more)


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(PATIENCE):
        while not condition():  # noqa: ASYNC110  another process has no event to wait on
            await asyncio.sleep(0.1)


def _model_of(peer: Peer) -> Callable[[Any], object]:
    def respond(seen: Any) -> object:
        answered = max((n for n, m in enumerate(seen.messages) if m.role != "user"), default=-1)
        new = " ".join(message.text for message in seen.messages[answered + 1 :])
        if "every Monday" in new and (call := peer.scheduling()):
            return Answer(calls=[call])
        return "Noted."

    return respond


async def live(peer: Peer, on: Emulators) -> None:
    on.model.respond = _model_of(peer)
    command = peer.gateway(on)
    with (peer.home / "gateway.log").open("wb") as log:
        gateway = await asyncio.create_subprocess_exec(
            *command, env=environment(peer), cwd=peer.home, stdout=log, stderr=log
        )
    try:
        await until(lambda: on.telegram.polling or gateway.returncode is not None)
        if gateway.returncode is not None:
            sys.exit(f"{peer.name} did not start; see {peer.home / 'gateway.log'}")
        await _talk(peer, on)
    finally:
        with suppress(ProcessLookupError):
            gateway.terminate()
        await gateway.wait()


async def _talk(peer: Peer, on: Emulators) -> None:
    telegram = on.telegram

    async def ask(text: str, **where: Any) -> str:
        before = len(telegram.sent)
        telegram.say(text, **where)
        await until(lambda: telegram.sent[before:])
        await asyncio.sleep(2)  # it stores the turn after it has answered
        return str(telegram.sent[-1].text)

    cat, password, place, ship = WORDS.values()
    await ask("Before the reset, my bicycle was green.", name="Ana")
    await ask("/new", name="Ana")
    await ask(f"My cat is called {cat}.\nShe is três anos old 🐈", name="Ana")
    await ask(f"My password hint is {password}.", user=MEMBER, name="Ben")
    await ask("Remind me every Monday to water the ferns.", name="Ana")
    telegram.say("Nobody asked the bot about this.", user=MEMBER, chat=GROUP, name="Ben")
    await ask(f"{telegram.mention} we meet at the {place}", chat=GROUP, name="Ana")
    telegram.forums.add(FORUM)
    await ask(f"{telegram.mention} the ship is {ship}", chat=FORUM, topic=TOPIC, name="Ana")
    if peer.has_discord:
        await on.discord.say(f"My favourite sweet is {DISCORD_WORD}.")
        await until(lambda: on.discord.sent)
    refusal = await ask("Hello?", user=PAIRED, name="Cy")
    [code, *_] = re.findall(r"\b[A-Z0-9]{4}-?[A-Z0-9]{4}\b", refusal)
    if not (commands := peer.commands(code)):
        await ask(f"/pairing approve {code}", name="Ana")
    for command in commands:
        options: dict[str, Any] = {"env": environment(peer), "cwd": peer.home, "check": True}
        await asyncio.to_thread(subprocess.run, command, stdout=subprocess.DEVNULL, **options)
