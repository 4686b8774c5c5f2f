"""Telling a request ("plan dinner for Friday") from a statement and from small talk."""

import re

from runtime.search.languages import SPACED, Language, language_of
from runtime.search.questions import sentences
from runtime.search.terms import fold, forms, is_unspaced, words

LONGEST_REQUEST = 40  # words
_SUBJECT_WORDS = 4  # how far into a statement its verb is looked for


def _set(listed: str) -> frozenset[str]:
    return frozenset(fold(listed).split())


# Greetings, thanks and reactions, of all the languages: none of them is a subject in another.
_PLEASANTRIES = _set(
    "hi hey hello yo bye goodbye cheers thanks thank thx ty thankyou ok okay k yes yeah yep yup no "
    "nope nah sure right fine good great nice cool awesome amazing perfect wonderful lovely "
    "brilliant excellent wow whoa oh ah aw aww hmm lol haha hahaha omg sorry congrats "
    "congratulations welcome morning evening night goodnight glad happy true agreed exactly "
    "absolutely definitely totally indeed alright well anyway btw gotcha "
    "hola gracias vale genial bueno buenos buenas perfecto adiós jaja olá oi obrigado obrigada "
    "valeu tchau ótimo bom boa salut bonjour bonsoir merci super parfait ouais oui ciao grazie "
    "perfetto buongiorno hallo danke vielen tschüss guten gute prima ja nein bedankt dank "
    "cześć dzięki dziękuję привет спасибо пока отлично хорошо ладно да нет ага доброе добрый "
    "дякую привіт merhaba teşekkürler tamam halo terima makasih شكرا مرحبا תודה שלום धन्यवाद नमस्ते"
)
_UNSPACED_PLEASANTRY = re.compile(
    "谢|謝|你好|早上好|晚安|再见|好的|哈哈|ありがと|こんにち|おはよ|おやすみ|了解|고마|감사|안녕|ขอบคุณ|สวัสดี"
)
# What small talk asks after, in English: "how is your day going?"
_CHITCHAT = _set(
    "going goes doing new day today things life lately recently everything else think feel feeling "
    "there all been since last talked chatted spoke else on happening"
)
_ASKS_FOR = re.compile(
    r"\b(?:please|pls|plz|(?:can|could|would|will) (?:you|u)|help me|let'?s (?!keep|make it|hope)"
    r"|i (?:need|want|would like|'d like) (?:you|an?|some|help|ideas)|i'd like (?:you|an?|some)"
    r"|por favor|s'il (?:te|vous) plait|stp|per favore|bitte|alsjeblieft|prosze|пожалуиста"
    r"|пожалуйста|lutfen|tolong)\b|请|請|帮|幫|して|ください|お願い|줘|주세요|ช่วย"
)
# Imperatives that wish someone well.
_WISH = re.compile(
    r"\W*(?:keep (?!track|a |an )|take (?:care|it easy|it slow)|have (?:fun|a )|see (?:you|ya)"
    r"|talk (?:to you|soon|later)|stay |enjoy|good luck|hope|wish|love |can'?t |never |hang in"
    r"|don'?t (?:worry|give)|let me know|way to|feel |look at|check (?:out|it|this)|take a look)"
)
_VERBS = _set("is are was were am has have had s re m ll will would can could should")
_LEAD_INS = _set("and also now then so just")
_CLAUSE = re.compile(r"[,;:，、]| - ")
_INFLECTED = re.compile(r"(?:ing|ed|s|ly)$")


def is_small_talk(question: str) -> bool:
    """Whether a folded question asks only how someone is."""
    found = words(question)
    english = SPACED[0]
    if not {"i", "we", "my", "our", "did"}.isdisjoint(found):
        return False
    return all(w in english.stop_words or w in _PLEASANTRIES or w in _CHITCHAT for w in found)


def requests(message: str) -> list[str]:
    """The sentences that ask for something to be done, folded."""
    return [sentence for sentence in sentences(message) if _requests(sentence)]


def _requests(sentence: str) -> bool:
    if _ASKS_FOR.search(sentence):
        return True
    if len(found := words(sentence)) > LONGEST_REQUEST:
        return False
    language = language_of(found)
    for clause in _CLAUSE.split(sentence):
        opening = [word for word in words(clause) if not word.isdigit()]
        while opening and opening[0] in _LEAD_INS | {"ok", "okay", "hey", "hi"}:
            del opening[0]
        is_interjection = len(opening) < 2 and not any(map(is_unspaced, opening))
        if not is_interjection and not _is_pleasantry(opening[0]):
            return not _WISH.match(clause) and _opens_with_a_verb(opening, language)
    return False


def _is_pleasantry(word: str) -> bool:
    return word in _PLEASANTRIES or bool(_UNSPACED_PLEASANTRY.search(word))


def _opens_with_a_verb(clause: list[str], language: Language) -> bool:
    """A guess: a statement opens with its subject, or has a form of "be" right after it."""
    first = clause[0]
    if is_unspaced(first):
        return not first.startswith(("我", "私", "僕")) and not first.endswith(("です", "た", "了"))
    if first in language.stop_words and first not in ("tell", "say", "do"):
        return False
    if language is not SPACED[0] and language.stop_words:
        return True
    stem = forms(first)[0]
    is_inflected = stem[:2] != first[:2] or (len(stem) < len(first) and _INFLECTED.search(first))
    has_subject = clause[1] in ("i", "we", "you", "he", "she", "they")
    return not is_inflected and not has_subject and _VERBS.isdisjoint(clause[1:_SUBJECT_WORDS])
