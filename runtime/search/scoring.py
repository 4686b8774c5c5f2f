"""What speaks for a passage, and how much.

A passage's score is the sum of its signals, each times its weight. `benchmarks/memory/fit.py` fits
the weights to labelled questions; a difference of 1 means e times the odds of being the evidence.
"""

import operator
from typing import NamedTuple


class Signals(NamedTuple):
    """Most run from 0 to 1. Scores of words are shares of the best one for the same message."""

    # The message's words
    own_words: float = 0  # in the passage itself
    best_of_entry: float = 0  # 0 for the passage that has its entry's best score, down to -1
    word_pair: float = 0  # two of them side by side, as in the message
    words_near: float = 0  # in the few entries around it, if the message matches well anywhere
    words_around: float = 0  # in the few dozen around it
    answers: float = 0  # in a question just before it: an answer seldom repeats its question
    in_next: float = 0
    in_second_last: float = 0
    # The message's meaning, in units of three standard deviations
    meaning: float = 0
    meaning_unlike: float = 0  # the same if it is below 0, else 0
    meaning_near: float = 0
    # Who said it
    by_named: float = 0  # someone whom the message names
    about_named: float = 0
    by_asker: float = 0  # and the message says "I" or "my"
    long_output: float = 0  # of the model or a tool
    asked_of_model: float = 0  # the model said it, and the message asks what "you" said
    # When
    named_month: float = 0
    named_day: float = 0
    days_after: float = 0  # people tell of a day on the next few
    after_a_pause: float = 0  # the first words after some hours are often news
    # What it is like
    first_person: float = 0
    short_question: float = 0
    substance: float = 0  # its length, up to a line
    depth: float = 0  # whether it is its entry's first, second or a later one
    tells_when: float = 0  # and the message asks when
    digits: float = 0


BY_WORDS = Signals(
    own_words=2.5,
    best_of_entry=3.0,
    word_pair=0.9,
    words_near=2.6,
    words_around=3.2,
    answers=1.5,
    in_next=0.5,
    in_second_last=0.4,
    by_named=2.1,
    about_named=1.0,
    by_asker=0.5,
    long_output=-2.0,
    asked_of_model=3.0,
    named_month=2.5,
    named_day=2.9,
    days_after=2.0,
    after_a_pause=0.2,
    first_person=0.2,
    short_question=-1.1,
    substance=1.5,
    depth=-2.5,
    tells_when=1.6,
    digits=0.7,
)
BY_WORDS_AND_MEANING = BY_WORDS._replace(
    own_words=1.3,
    word_pair=0.5,
    words_near=2.2,
    words_around=2.8,
    meaning=1.1,
    meaning_unlike=1.5,
    meaning_near=1.0,
    by_named=2.4,
    substance=1.7,
    depth=-2.2,
)


def score(signals: Signals, weights: Signals) -> float:
    return float(sum(map(operator.mul, signals, weights)))
