"""Judges a fault run by what could be seen from outside the daemon."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

IN_FLIGHT = 1.0  # seconds before a kill in which a send may still have been unrecorded
AT_A_KILL = "duplicates on Telegram, in flight at a kill"
AFTER_A_LOSS = "duplicates on Telegram, after a lost response"
VIOLATIONS = (
    "unanswered",
    "set aside",
    "tools run twice",
    "tool effects lost",
    "replies out of order",
    "replies in the wrong chat",
    "half replies",
    "unexpected replies",
    "duplicates on Discord",
    "duplicates on Telegram, others",
    "exits that were no kill",
)
_PIECE = re.compile(r"\[(\d+) piece (\d+)\]")


@dataclass(frozen=True, slots=True)
class Asked:
    chat: str
    pieces: tuple[str, ...]  # the whole reply that is due


@dataclass(frozen=True, slots=True)
class Post:
    chat: str
    text: str
    at: float
    lost: bool = False  # an injected fault kept the platform's response from the daemon
    silent: bool = False


@dataclass(slots=True)
class Record:
    asked: list[Asked] = field(default_factory=list)  # a message's number is its index
    posts: list[Post] = field(default_factory=list)  # in order within each chat
    starts: list[float] = field(default_factory=list)
    kills: list[float] = field(default_factory=list)  # each ends the start with the same index
    effects: list[int] = field(default_factory=list)  # a message's number for each run of its tool
    confirmed: set[int] = field(default_factory=set)  # tool runs that the model was told of
    exits: int = 0


def label(number: int, piece: int) -> str:
    return f"[{number} piece {piece}]"


def is_set_aside(post: Post) -> bool:
    return "set it aside" in post.text


def judge(record: Record) -> Counter[str]:
    counts: Counter[str] = Counter()
    arrived: set[tuple[int, int]] = set()
    chats: defaultdict[str, list[Post]] = defaultdict(list)
    for post in record.posts:
        chats[post.chat].append(post)
    for posts in chats.values():
        order: list[tuple[int, int]] = []
        for previous, post in zip([None, *posts], posts, strict=False):
            pieces = _identify(post, record)
            if is_set_aside(post):
                counts["set aside"] += 1
            elif post.silent or not pieces:
                counts["notices and previews" if post.silent else "unexpected replies"] += 1
            elif any(record.asked[number].chat != post.chat for number, _ in pieces):
                counts["replies in the wrong chat"] += 1
            elif arrived.intersection(pieces):
                counts[_duplicate(previous, post, record)] += 1
            else:
                arrived.update(pieces)
                order += pieces
        counts["replies out of order"] += sum(later < earlier for earlier, later in pairwise(order))
    got = Counter(number for number, _ in arrived)
    for number, asked in enumerate(record.asked):
        counts["unanswered"] += not got[number]
        counts["half replies"] += 0 < got[number] < len(asked.pieces)
    counts["tools run twice"] = sum(runs > 1 for runs in Counter(record.effects).values())
    counts["tool effects lost"] = len(record.confirmed - set(record.effects))
    counts["exits that were no kill"] = record.exits
    return counts


def violations(counts: Counter[str]) -> dict[str, int]:
    return {name: counts[name] for name in VIOLATIONS if counts[name]}


def unexpected(record: Record) -> list[Post]:
    audible = (post for post in record.posts if not post.silent and not is_set_aside(post))
    return [post for post in audible if not _identify(post, record)]


def _identify(post: Post, record: Record) -> list[tuple[int, int]]:
    """The messages and pieces that it is made of, to the letter; none if it holds anything else."""
    pieces = []
    for text in post.text.split("\n\n"):
        found = _PIECE.match(text)
        number, piece = (int(found[1]), int(found[2])) if found else (len(record.asked), 0)
        if number >= len(record.asked) or text not in record.asked[number].pieces:
            return []
        pieces.append((number, piece))
    return pieces


def _duplicate(previous: Post | None, post: Post, record: Record) -> str:
    if post.chat.startswith("discord:"):
        return "duplicates on Discord"
    # Either excuse covers only the very last thing sent to that chat.
    if previous and previous.text == post.text:
        if previous.lost:
            return AFTER_A_LOSS
        life = bisect_right(record.starts, previous.at) - 1
        restarted = bisect_right(record.starts, post.at) - 1 > life
        if restarted and record.kills[life] - previous.at < IN_FLIGHT:
            return AT_A_KILL
    return "duplicates on Telegram, others"
