"""The people, the model and the faults of a fault run."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple
from urllib.parse import quote

from benchmarks.fault_check import Asked, Post, Record, label
from tests.fakes.model import Answer, Seen
from tests.world import GROUP, SUMMARY, World, said, wants_summary

MESSAGES_A_SECOND = 6
FAULTS_A_SECOND = 1
LATENCY = 0.03  # of a send, so that kills do land on sends in flight
TELEGRAM_PEOPLE = range(1001, 1006)
DISCORD_PEOPLE = range(2001, 2006)
ROLE, ROLE_HOLDER = 31, 2100  # allowed by role alone, which a backfill has to look up
END = "END"
_PIECE_CHARS = {"telegram": 2900, "discord": 1400}  # over half a message, so each goes alone


class Chat(NamedTuple):
    id: str
    user: int
    place: int | None = None
    topic: int | None = None


class Traffic:
    def __init__(self, world: World, record: Record, seed: int) -> None:
        self.faults: Counter[str] = Counter()
        self.summaries = 0
        self._world = world
        self._record = record
        self._seed = seed
        self._with_tool: set[int] = set()
        dc = world.discord
        self._chats = [
            *(Chat(f"telegram:{user}", user) for user in TELEGRAM_PEOPLE),
            Chat(f"telegram:{GROUP}", 1002, GROUP),
            *(Chat(f"telegram:{GROUP}:{topic}", 1003, GROUP, topic) for topic in (7, 8)),
            *(Chat(f"discord:{dc.dm(user)}", user) for user in DISCORD_PEOPLE),
            *(
                Chat(f"discord:{place}", ROLE_HOLDER, place)
                for place in (dc.channel, dc.other_channel, dc.thread)
            ),
        ]
        world.model.respond = self._respond
        world.telegram.latency = dc.latency = LATENCY
        for chat in self._chats:
            self._ledger(chat).parent.mkdir(parents=True)
            self._ledger(chat).write_text(END)

    def config(self) -> dict[str, object]:
        config: dict[str, object] = self._world.config(
            platforms=("telegram", "discord"),
            profile={"compaction": {"threshold_messages": 16, "recent_keep": 4}},
            channels={
                "telegram": {"allow_from": list(TELEGRAM_PEOPLE)},
                "discord": {"allow_from": list(DISCORD_PEOPLE), "allow_roles": [ROLE]},
            },
        )
        return config

    async def talk(self) -> None:
        random = Random(f"talk {self._seed}")
        while True:
            await asyncio.sleep(random.expovariate(MESSAGES_A_SECOND))
            chat, number = random.choice(self._chats), len(self._record.asked)
            if random.random() < 0.4:
                self._with_tool.add(number)
            size = _PIECE_CHARS[chat.id.partition(":")[0]]
            long = tuple(f"{label(number, n)} ".ljust(size, "x") for n in range(3))
            pieces = long if random.random() < 0.2 else (label(number, 0),)
            self._record.asked.append(Asked(chat.id, pieces))
            await self._say(chat, f"question {number}")

    async def disturb(self) -> None:
        random, faults = Random(f"faults {self._seed}"), self._repertoire()
        while True:
            await asyncio.sleep(random.expovariate(FAULTS_A_SECOND))
            target, inject = random.choice(faults)
            self.faults[target] += 1
            inject()
            self._world.model.requests.clear()  # or a long run would keep every one

    def observe(self) -> Record:
        """Bring the record up to date with the platforms and the workspaces."""
        record, tg, dc = self._record, self._world.telegram, self._world.discord
        lost = set(tg.lost)
        record.posts = [Post(f"discord:{s.chat}", s.text, 0, silent=s.silent) for s in dc.sent]
        for sent in tg.sent:
            chat = f"telegram:{sent.chat}" + (f":{sent.topic}" if sent.topic else "")
            record.posts.append(Post(chat, sent.text, sent.at, sent in lost, sent.silent))
        ledgers = (self._ledger(chat).read_text() for chat in self._chats)
        record.effects = [int(word) for text in ledgers for word in text.split()[:-1]]
        return record

    def _ledger(self, chat: Chat) -> Path:
        return Path(self._world.data, "workspaces", quote(chat.id, safe=""), "ledger.txt")

    async def _say(self, chat: Chat, text: str) -> None:
        tg, dc = self._world.telegram, self._world.discord
        if chat.id.startswith("telegram:"):
            tg.say(
                f"{tg.mention} {text}" if chat.place else text, chat.user, chat.place, chat.topic
            )
        else:
            text = f"{dc.mention} {text}" if chat.place else text
            await dc.say(text, chat.user, chat.place, [ROLE], wait=False)

    async def _respond(self, seen: Seen) -> str | Answer:
        if wants_summary(seen):
            self.summaries += 1
            await asyncio.sleep(0.1)
            return SUMMARY
        numbers = [int(n) for n in re.findall(r"question (\d+)", said(seen))]  # joined, if several
        if not numbers:  # the daemon asks whether the provider is down
            return "OK"
        await asyncio.sleep(Random(f"model {self._seed} {numbers[-1]}").uniform(0, 0.1))
        last, with_tool = seen.messages[-1], [n for n in numbers if n in self._with_tool]
        if last.role == "tool":
            if last.text.startswith("Edited"):
                self._record.confirmed.update(with_tool)
        elif with_tool:  # asked for whenever the turn shows no such call yet
            lines = "\n".join([*map(str, with_tool), END])
            return Answer(
                calls=[("edit_file", {"path": "ledger.txt", "old_text": END, "new_text": lines})]
            )
        return "\n\n".join(piece for n in numbers for piece in self._record.asked[n].pieces)

    def _repertoire(self) -> list[tuple[str, Callable[[], None]]]:
        model, tg, dc = self._world.model, self._world.telegram, self._world.discord
        return [
            *(("model", partial(model.fail, how)) for how in (500, 503, "cut", "drop", "error")),
            ("model", partial(model.fail, 429, retry_after=1)),
            *(
                ("Telegram", partial(tg.fail, how, retry_after=1))
                for how in (502, 429, "drop", "lost")
            ),
            *(("Telegram", partial(tg.fail, how, on="poll")) for how in (502, 409, "drop")),
            *(
                ("Discord", partial(dc.fail, how, retry_after=0.3))
                for how in (503, 429, "drop", "lost")
            ),
            *(("Discord", partial(dc.fail, 503, on=on)) for on in ("history", "member", "login")),
            *(("Discord", partial(dc.disconnect, resumable=can)) for can in (True, False)),
        ]
