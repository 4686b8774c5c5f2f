"""What a new message needs from the chat's past, as far as its words tell."""

import re
from dataclasses import dataclass
from datetime import date

from runtime.search.periods import NamedDay, named_day, named_month
from runtime.search.query import QUERY_CHARS, Query, parse
from runtime.search.questions import is_personal, questions, wants_advice
from runtime.search.requests import is_small_talk, requests

SHORT_CHARS = 300  # a date anywhere in such a message belongs to its question
_ONLY_A_MENTION = re.compile(r"(?:@\w++|<@[!&]?\d+>|[\s^?？↑])*+")


@dataclass(frozen=True, slots=True)
class Need:
    text: str  # the message, or both ends of a long one
    asker: str
    query: Query
    asked: frozenset[str]  # the terms of its questions
    requested: frozenset[str]  # the whole words of its requests
    day: NamedDay | None
    month: date | None  # the first day of a month that it names
    is_advice: bool  # it wants know-how, and hints at no earlier talk


def with_question(message: str, pointed_at: str) -> str:
    """A bare mention, or "do you know?", passes on the question that it points at."""
    if not pointed_at or len(message) > SHORT_CHARS:
        return message
    asks_nothing = questions(message) and not need_of(message, "", None)
    return pointed_at if asks_nothing or _ONLY_A_MENTION.fullmatch(message) else message


def need_of(message: str, asker: str, today: date | None) -> Need | None:
    """None for thanks, small talk and statements: passages for those would not earn their cost."""
    if len(message) > QUERY_CHARS:  # a question comes before or after what was pasted
        message = f"{message[: QUERY_CHARS // 2]}\n{message[-QUERY_CHARS // 2 :]}"
    all_questions = questions(message)
    asking = [sentence for sentence in all_questions if not is_small_talk(sentence)]
    asking_for = [sentence for sentence in requests(message) if sentence not in all_questions]
    if not asking and not asking_for:
        return None
    text = "\n".join([*asking, *asking_for])
    if not (wanted := parse(text)).weights:
        return None
    whole = parse(message)
    requested = parse("\n".join(asking_for)).weights
    return Need(
        message,
        asker,
        wanted.within(whole),
        frozenset(parse("\n".join(asking)).weights),
        frozenset(term for term, weight in requested.items() if weight == 1 and not term.isdigit()),
        named_day(whole.text if len(message) <= SHORT_CHARS else text, today) if today else None,
        named_month(wanted, today) if today else None,
        all(map(wants_advice, [*asking, *asking_for])) and not is_personal(whole.text),
    )
