"""Reading the data sets. They are their authors' work, and not part of this project.

LoCoMo: Maharana et al., "Evaluating Very Long-Term Conversational Memory of LLM Agents", ACL 2024.
BEAM: Tavakoli et al., "Beyond a Million Tokens", arXiv 2510.27246.
"""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

TUNED_ON = {"locomo": ("26", "30", "41", "43"), "beam": ("1", "3", "5", "7", "9")}
ASSISTANT = "assistant"
TYPO_SHARE = 0.08  # of the words with five letters or more


@dataclass(frozen=True, slots=True)
class Line:
    speaker: str
    text: str
    at: float


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    evidence: frozenset[int]  # places in the conversation's lines
    kind: str
    answer: str = ""


@dataclass(frozen=True, slots=True)
class Conversation:
    name: str
    person: str  # the other speaker is played by the model, unless both are members of a group
    asker: str
    lines: list[Line]
    questions: list[Question]
    tuned_on: bool
    enough: int | None = None  # how many characters of a line count as finding it; None: all


def read(folder: Path) -> list[Conversation]:
    """LoCoMo has a JSON file for each conversation, and BEAM a folder."""
    return [
        *map(_locomo, sorted(folder.glob("*.json"))),
        *(_beam(chat.parent) for chat in sorted(folder.glob("*/chat.json"))),
    ]


def _locomo(path: Path) -> Conversation:
    data = json.loads(path.read_bytes())
    lines: list[Line] = []
    places: dict[str, int] = {}
    for number in sorted(int(key[8:]) for key in data if re.fullmatch(r"session_\d+", key)):
        at = _time(data[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y")
        for said in data[f"session_{number}"]:
            places[said["dia_id"]] = len(lines)
            lines.append(Line(said["speaker"], said["text"], at))
    questions = []
    for item in data["qa"]:
        labels = re.findall(r"D\d+:\d+", " ".join(item["evidence"]))
        evidence = frozenset(places[label] for label in labels if label in places)
        if evidence and item["category"] <= 4:  # the fifth has no answer in the conversation
            kind, answer = str(item["category"]), str(item["answer"])
            questions.append(Question(item["question"], evidence, kind, answer))
    tuned_on = path.stem in TUNED_ON["locomo"]
    return Conversation(path.stem, data["speaker_a"], "Visitor", lines, questions, tuned_on)


def _beam(folder: Path) -> Conversation:
    lines: list[Line] = []
    places: dict[int, int] = {}
    at = 0.0
    for batch in json.loads((folder / "chat.json").read_bytes()):
        for said in (message for turn in batch["turns"] for message in turn):
            at = _time(said["time_anchor"], "%B-%d-%Y") if said.get("time_anchor") else at + 60
            places[said["id"]] = len(lines)
            lines.append(Line(said["role"], said["content"], at))
    questions = [
        Question(item["question"], evidence, kind, str(item.get("answer", "")))
        for kind, items in json.loads((folder / "probing_questions.json").read_bytes()).items()
        for item in items
        if kind != "summarization"
        and (evidence := frozenset(places[n] for n in _numbers(item.get("source_chat_ids"))))
    ]
    tuned_on = folder.name in TUNED_ON["beam"]
    return Conversation(folder.name, "user", "user", lines, questions, tuned_on, enough=80)


def _time(text: str, form: str) -> float:
    return datetime.strptime(text, form).replace(tzinfo=UTC).timestamp()


def _numbers(nested: object) -> Iterator[int]:
    if isinstance(nested, int):
        yield nested
    elif isinstance(nested, dict | list):
        for item in nested.values() if isinstance(nested, dict) else nested:
            yield from _numbers(item)


def hasty(conversation: Conversation) -> Conversation:
    """The conversation as typed on a phone: a clause a line, in lower case, and with typos.

    Of each labelled line, the evidence is the clause that shares most words with the question and
    the one that shares most with the answer. A program chose those, so they are no one's labels.
    """
    chance = random.Random(conversation.name)
    lines: list[Line] = []
    clauses: list[dict[int, set[str]]] = []  # for each original line: its new places and words
    for line in conversation.lines:
        clauses.append({})
        for clause in filter(str.strip, re.split(r"[.!?]+\s+| - |,\s+(?=and|but|so)", line.text)):
            clauses[-1][len(lines)] = _long_words(clause)
            typed = re.sub(r"[a-z]{5,}", lambda word: _typed(word[0], chance), clause.lower())
            lines.append(replace(line, text=typed.strip().rstrip(".!").replace("'", "") or "."))

    def closest(place: int, *texts: str) -> int:
        wanted, among = [*map(_long_words, texts)], clauses[place]
        return max(among, key=lambda n: (*(len(among[n] & each) for each in wanted), len(among[n])))

    questions = [
        replace(
            asked,
            evidence=frozenset(
                closest(place, *texts)
                for place in asked.evidence
                for texts in ((asked.text, asked.answer), (asked.answer, asked.text))
            ),
        )
        for asked in conversation.questions
    ]
    return replace(conversation, lines=lines, questions=questions)


def _long_words(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}


def _typed(word: str, chance: random.Random) -> str:
    if chance.random() >= TYPO_SHARE:
        return word
    place = chance.randrange(1, len(word) - 1)
    this, following = word[place : place + 2]
    slips = (
        following,
        following + this,
        this + this + following,
        chance.choice("aeinrst") + following,
    )
    return word[:place] + chance.choice(slips) + word[place + 2 :]
