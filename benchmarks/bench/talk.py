"""Generated conversation: the same for every program and on every run.

A message is about 35 tokens, a reply 150 and a summary 600. One message in five is a question,
and half of those ask about something that was said earlier in the same chat.
"""

from collections.abc import Iterator
from itertools import accumulate
from random import Random

SUMMARY_CHARS = 2400
PASTE_CHARS = 3900  # about what one Telegram message holds
_EVERYDAY = (
    "the a of to and in it is that for you we they was on with as at but not so if then what when "
    "how this there be have do can will just about out up very more some any all other time day "
    "week year thing people work home way part place point case number group problem idea end kind "
    "side hand money water room story job game line car city name team minute night morning go "
    "come make take get give see look think know want use find try ask need feel leave call keep "
    "start show move run turn help play seem bring hold wait good new first last long great little "
    "old right big high small next early late few same able sure real still again often maybe"
)
_COMMON = _EVERYDAY.split()
_THINGS = [
    "garden",
    "invoice",
    "bicycle",
    "kitchen",
    "flight",
    "contract",
    "recipe",
    "laptop",
    "concert",
    "roof",
    "budget",
    "dentist",
    "museum",
    "ferry",
    "printer",
    "wedding",
    "lease",
    "guitar",
    "passport",
    "boiler",
    "novel",
    "marathon",
    "orchard",
    "server",
    "camera",
    "workshop",
    "cellar",
    "scholarship",
    "greenhouse",
    "pension",
    "playlist",
    "ladder",
    "harbour",
    "telescope",
    "pottery",
    "mortgage",
    "newsletter",
    "allotment",
    "keyboard",
    "festival",
    "library",
    "warehouse",
    "tutor",
    "canoe",
    "bakery",
    "fence",
    "thesis",
    "aquarium",
    "caravan",
    "choir",
    "clinic",
    "podcast",
    "quilt",
    "studio",
    "tractor",
    "vineyard",
    "window",
    "balcony",
    "chimney",
]
_QUALITIES = [
    "old",
    "new",
    "shared",
    "second",
    "small",
    "rented",
    "northern",
    "spare",
    "annual",
    "borrowed",
    "cheaper",
    "wooden",
    "blue",
    "quiet",
    "unfinished",
    "temporary",
    "larger",
    "local",
    "weekly",
    "broken",
]
_VERBS = [
    "check",
    "move",
    "repair",
    "order",
    "compare",
    "book",
    "paint",
    "cancel",
    "measure",
    "review",
    "sell",
    "insure",
    "clean",
    "photograph",
    "replace",
    "finish",
    "plan",
    "share",
    "borrow",
    "deliver",
]
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_SYLLABLES = [
    "ba",
    "da",
    "fe",
    "ka",
    "lo",
    "ma",
    "ne",
    "ri",
    "sa",
    "to",
    "vi",
    "ze",
    "mir",
    "lan",
    "dor",
    "wen",
    "hal",
    "bru",
]
# A few names come up all the time and most of them rarely, as words do.
_NAMES = [(a + b + c).title() for a in _SYLLABLES for b in _SYLLABLES for c in _SYLLABLES]
Random(0).shuffle(_NAMES)
_NAME_ODDS = list(accumulate(1 / rank for rank in range(10, len(_NAMES) + 10)))

_SAID = (
    "{name} told me that the {quality} {thing} will cost about {number} euros.",
    "I have to {verb} the {thing} before {day}, because {name} needs it.",
    "We agreed to {verb} the {quality} {thing} in {place} next month.",
    "Yesterday I met {name} in {place} and we talked about the {thing}.",
    "My plan is to {verb} the {thing} first and leave the {other} for {day}.",
    "The {quality} {thing} from {name} turned out better than the {other}.",
)
_ANSWERED = (
    "It would make sense to {verb} the {thing} early, so that {day} stays free for the {other}.",
    "A figure of {number} euros is reasonable for a {quality} {thing}, though prices vary.",
    "You could ask {name} to {verb} it, and keep a written note of what you both decide.",
    "People in {place} often {verb} the {other} at the same time, which saves a second trip.",
    "If the {thing} takes longer than expected, the {quality} {other} is a good fallback.",
    "I would allow around {number} minutes for that, and a little more the first time.",
    "The main risk is leaving the {thing} until the last moment, when there is less choice.",
)
_NEW_QUESTION = "How would you {verb} a {quality} {thing} without spending too much?"
_OLD_QUESTION = "What did I tell you about {name} and the {thing}?"


def _slots(random: Random) -> dict[str, object]:
    name, place = random.choices(_NAMES, cum_weights=_NAME_ODDS, k=2)
    thing, other = random.choices(_THINGS, k=2)
    return {
        "name": name,
        "place": place,
        "thing": thing,
        "other": other,
        "quality": random.choice(_QUALITIES),
        "verb": random.choice(_VERBS),
        "day": random.choice(_DAYS),
        "number": random.randrange(20, 900),
    }


def _prose(random: Random, forms: tuple[str, ...], sentences: int) -> str:
    return " ".join(form.format_map(_slots(random)) for form in random.choices(forms, k=sentences))


class Person:
    """One chat's side of the talk."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._told: list[dict[str, object]] = []

    def statement(self) -> str:
        self._told.append(slots := _slots(self._random))
        first = self._random.choice([_SAID[0], _SAID[1], _SAID[3], _SAID[5]]).format_map(slots)
        return f"{first} {_prose(self._random, _SAID, self._random.randint(0, 2))}".strip()

    def question_about_the_past(self) -> str:
        return _OLD_QUESTION.format_map(self._random.choice(self._told))

    def turn(self) -> tuple[str, str]:
        """The next message, and what the model is to answer."""
        dice = self._random.random()
        if dice < 0.1 and self._told:
            return self.question_about_the_past(), self.reply()
        if dice < 0.2:
            return _NEW_QUESTION.format_map(_slots(self._random)), self.reply()
        return self.statement(), self.reply()

    def reply(self) -> str:
        return _prose(self._random, _ANSWERED, self._random.randint(3, 11))


class BusyPerson(Person):
    """Mostly filler, a third of it with a question mark; now and then a fact, or a long paste."""

    def turn(self) -> tuple[str, str]:
        dice, reply = self._random.random(), self._filler(40, 200)
        if dice < 0.02:
            return document(self._random.getrandbits(32), PASTE_CHARS), reply
        if dice < 0.07 and self._told:
            return self.question_about_the_past(), reply
        if dice < 0.2:
            return self.statement(), reply
        return self._filler(8, 40) + self._random.choice((".", "", "?")), reply

    def _filler(self, fewest: int, most: int) -> str:
        return " ".join(self._random.choices(_COMMON, k=self._random.randint(fewest, most)))


def document(seed: int, chars: int) -> str:
    return _prose(Random(seed), _SAID, chars // 50)[:chars]


def summaries() -> Iterator[str]:
    """Each differs from the last from its first word on, so that no cache is spared."""
    random = Random("summaries")
    while True:
        yield document(random.getrandbits(32), SUMMARY_CHARS)
