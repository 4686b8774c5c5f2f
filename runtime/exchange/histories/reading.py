"""Telling which program wrote an export, and reading it into the spool."""

import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO

from runtime.exchange.histories import chatgpt, claude, discord, telegram
from runtime.exchange.histories.parts import Part
from runtime.exchange.histories.shapes import Reading
from runtime.exchange.histories.stream import JsonStream
from runtime.exchange.source import BadFile


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    read: Callable[[JsonStream, Reading], None]
    has_one_user: bool = False  # so all its conversations may go into one session


TELEGRAM = Program("Telegram", telegram.read)
DISCORD = Program("Discord", discord.read)
CHATGPT = Program("ChatGPT", chatgpt.read, has_one_user=True)
CLAUDE = Program("Claude", claude.read, has_one_user=True)
_CLAUDES_LINKS = Program("Claude", claude.refuse_links)

_BY_KEY = {
    **dict.fromkeys(("personal_information", "chats", "left_chats"), TELEGRAM),
    "guild": DISCORD,
    "mapping": CHATGPT,
    "chat_messages": CLAUDE,
    "data_files": _CLAUDES_LINKS,
}


def recognise(parts: Sequence[Part]) -> Program | None:
    """None for a single file of another kind, whose own reader will say what is wrong with it."""
    for part in parts:
        try:
            with part.open() as file:
                stream = JsonStream(file)
                for _ in stream.documents():
                    if program := _program(stream):
                        return program
                    break
        except BadFile as error:
            if part.name:
                raise _within(part, error) from None
    if name := parts[0].name if parts else "it":
        raise BadFile(f"{name} holds no chat of Telegram, Discord, ChatGPT or Claude")
    return None


def _program(stream: JsonStream) -> Program | None:
    """By the first key that tells, since an editor may have sorted them."""
    if stream.at_list:
        next(stream.items(), None)
    for key in stream.fields() if stream.at_object else ():
        if key in _BY_KEY or key == "role":
            return _BY_KEY.get(key)
        if key == "messages" and stream.at_list:
            for _ in stream.items():
                return _writer_of(stream.value())
        else:
            stream.skip()
    return None


def _writer_of(message: object) -> Program | None:
    match message:
        case {"role": _}:
            return None
        case {"author": dict(), "timestamp": _}:
            return DISCORD
        case {"date": _} | {"date_unixtime": _} | {"type": "message" | "service" | "unsupported"}:
            return TELEGRAM
    return None


def read_history(
    parts: Sequence[Part], program: Program, reading: Reading, progress: Callable[[int], None]
) -> None:
    """`progress` gets how much of the parts' sizes has been read. Raises `BadFile`."""

    def report(done: int, file: IO[bytes]) -> None:
        progress(done + file.tell())

    done = 0
    for part in parts:
        try:
            with part.open() as file:
                stream = JsonStream(file, partial(report, done, part.packed or file))
                for _ in stream.documents():
                    program.read(stream, reading)
        except BadFile as error:
            raise _within(part, error) from None
        except sqlite3.OperationalError as error:
            raise BadFile(f"its temporary copy failed ({error}); set TMPDIR elsewhere") from None
        done += part.size
    if not any(chat.lines for chat in reading.spool.chats):
        raise BadFile(f"it is an export of {program.name} without any message")


def _within(part: Part, error: BadFile) -> BadFile:
    return BadFile(f"{part.name}: {error}") if part.name else error
