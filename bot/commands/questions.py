"""Buttons that count only while their question is open.

Each button's command ends in its question's tag, as in `/forget confirm ask:3fa2c1`, and a mark
holds the tag until there is an answer. So the buttons die on every platform and through restarts,
whether the answer was pressed or typed. A typed command needs no tag.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from bot.commands.base import CommandCall
from runtime.messages import Button
from runtime.store.base import Store, retry_until_stored

_TAG = "ask:"
_TAGGED = re.compile(rf"(.*) ({_TAG}[0-9a-f]{{6}})", re.DOTALL)
TAG_BYTES = len(f" {_TAG}") + 6
ASKING = ("forget", "model", "language")  # a button of these that has no tag is a release's


def split_tag(words: str) -> tuple[str, str]:
    """A command or its words without the tag, and the tag or ""."""
    found = _TAGGED.fullmatch(words)
    return (found[1], found[2]) if found else (words, "")


async def open_tags(store: Store, session_id: str) -> set[str]:
    marks = await store.marks(_prefix(session_id))
    return {value for value in marks.values() if value.startswith(_TAG)}


class Question:
    """One chat's question on one topic. Asked again while it is open, it stays the same one."""

    def __init__(self, call: CommandCall, topic: str) -> None:
        self.words, self._tag = split_tag(call.words)
        self._message = call.message
        self._store = call.app.store
        self._clock = call.app.clock
        self._mark = _prefix(call.session.id) + _digest(topic)

    async def ask(self, buttons: Iterable[Button]) -> tuple[Button, ...]:
        """Open the question, and return its buttons with the tag."""
        if not (tag := await self._read()).startswith(_TAG):
            await self._write(tag := _TAG + self._message.trace_id[:6])
        return tuple(replace(button, command=f"{button.command} {tag}") for button in buttons)

    async def answer(self) -> bool:
        """Close the question. False if the message comes from a button that no longer counts."""
        state, answered_by = await self._read(), self._message.trace_id
        if state == answered_by:  # the command is run again after a crash
            return True
        if (self._tag or self._message.pressed) and not (self._tag and self._tag == state):
            return False
        if state.startswith(_TAG):
            await self._write(answered_by)
        return True

    async def _read(self) -> str:
        marks = await retry_until_stored(partial(self._store.marks, self._mark), self._clock)
        return marks.get(self._mark, "")

    async def _write(self, state: str) -> None:
        await retry_until_stored(partial(self._store.set_marks, {self._mark: state}), self._clock)


def _prefix(session_id: str) -> str:
    return f"question:{_digest(session_id)}:"


def _digest(text: str) -> str:
    """A mark outlives /forget, so its name must not tell whose it is."""
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
