"""Whether a message asks a question."""

import re

from runtime.search.languages import SPACED, UNSPACED, language_of
from runtime.search.terms import fold, words

_MARKS = "?¿؟՞፧‽"  # folding turns ？ into ?
_LINK = re.compile(r"https?://\S+")
_SENTENCE = re.compile(r"(?:[^.!?؟。।\n]+|\.(?=\w))++[.!?؟。।]*")
_GREEK_QUESTION = re.compile("[α-ω] ?;")
_CLAUSE = re.compile("[,:;،]")
_LONGEST_UNMARKED = 30  # words; a longer run without a question mark is taken for a story
_LEAD_IN = 2  # words that may come before the question word: "ok and what…"
# These ask only as the very first word: "I was late" does not.
_ALSO_VERBS = frozenset({"did", "didn", "does", "is", "are", "was", "were", "est", "hast"})
_LAST_WORDS = frozenset({"mi", "mu"})  # Turkish particles, too few to identify the language
_CUES = frozenset(cue for language in SPACED for cue in language.cues)
_OPENERS = frozenset(word for language in SPACED for word in language.openers)
# How English questions open when they are typed in haste: "wats the code", "has Bo paid".
_HASTY = re.compile(
    r"\W*(?:(?:ok|so|and|hey|btw)\W+)?(?:(?:wh?[au]t|waht|wh?en|where?|who|how|hwo|wich)s?"
    r"|(?:do|have|will|should|shall) (?:i|we|you|u|they|any\w+)"
    r"|(?:can|could|would|will|should) (?:i|we|s?he|they|the|my|our|any\w+|some(?:one|body))"
    r"|has(?! been| to\b)) \w"
)
_ADVICE = re.compile(
    r"\bhow (?:to|(?:would|should|could|can|do) (?:i|we|you|one))\b"
    r"|\b(?:can|could|would) you (?:please )?(?:write|explain|make|help|suggest|translate)\b"
    r"|^\W*(?:please )?(?:explain|translate)\b"
)
_LOOKS_BACK = re.compile(
    r"\b(?:again|earlier|before|last|remember|remind|said|told|mentioned|my|our|was|were|did)\b"
)
_PERSONAL = re.compile(r"\b(?:my|our|i'm|i am|we're|we are)\b")


def wants_advice(question: str) -> bool:
    """Whether the question asks for know-how, with no hint at earlier talk. English only."""
    return bool(_ADVICE.search(question)) and not _LOOKS_BACK.search(question)


def is_personal(message: str) -> bool:
    """Whether a folded message speaks of its writer's own affairs, which advice should fit."""
    return bool(_PERSONAL.search(message))


def sentences(message: str) -> list[str]:
    """The message's sentences, folded."""
    return _SENTENCE.findall(_LINK.sub(lambda link: link[0].replace("?", "/"), fold(message)))


def questions(message: str) -> list[str]:
    """The message's questions, folded."""
    return [sentence for sentence in sentences(message) if _asks(sentence)]


def _asks(sentence: str) -> bool:
    if any(mark in sentence for mark in _MARKS) or _GREEK_QUESTION.search(sentence):
        return True
    if sentence.endswith("!"):  # "What a day!"
        return False
    found = words(sentence)
    if not sentence.isascii() and any(cue in sentence for cue in UNSPACED.cues):
        return True
    if sentence.endswith(".") and _CUES.isdisjoint(found) and _OPENERS.isdisjoint(found[:1]):
        return False  # no question in any language, so there is no need to guess the language
    language = language_of(found)
    if language.cues.intersection(found):
        return True
    if sentence.endswith("."):  # whoever writes full stops mostly writes question marks too
        return not language.openers.isdisjoint(found[:1])
    if len(found) > _LONGEST_UNMARKED:
        return False
    if _HASTY.match(sentence) or not _LAST_WORDS.isdisjoint(found[-1:]):
        return True
    anywhere = language.openers - _ALSO_VERBS
    return any(
        language.openers.intersection(clause[:1]) or anywhere.intersection(clause[: _LEAD_IN + 1])
        for clause in map(words, _CLAUSE.split(sentence))
    )
