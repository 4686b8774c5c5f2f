"""Telling a request ("plan dinner for Friday") from a statement and from small talk."""

import re
from itertools import dropwhile, filterfalse

from runtime.search.languages import SPACED, Language, language_of
from runtime.search.questions import sentences
from runtime.search.terms import fold, forms, is_unspaced, regular, words

LONGEST_REQUEST = 25  # words, if its verb is not a known one
_SUBJECT_WORDS = 4  # how far into a statement its verb is looked for


def _set(listed: str) -> frozenset[str]:
    return frozenset(fold(listed).split())


# Greetings, thanks and reactions, of all the languages: none of them is a subject in another.
_PLEASANTRIES = _set(
    "hi hey hello yo bye goodbye cheers thanks thank thx ty thankyou ok okay k yes yeah yep yup no "
    "nope nah sure right fine good great nice cool awesome amazing perfect wonderful lovely "
    "brilliant excellent wow whoa oh ah aw aww hmm lol haha omg brb sorry congrats "
    "congratulations welcome morning evening night goodnight glad happy true agreed exactly "
    "absolutely definitely totally indeed alright well anyway btw gotcha "
    "hola muchas gracias vale genial bueno buenos buenas perfecto adiós olá oi obrigado obrigada "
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
    "go going goes doing doin new day today things life lately recently everything else think feel "
    "feeling there all been since last talked chatted spoke happen happening guess ya fun ever now "
    "thoughts like make get got tried try know believe isn right"
)
# What people have an assistant do. A message of one sentence may open with any other verb too.
_TASKS = _set(
    "add analyse analyze arrange book brainstorm buy calculate cancel catch check choose compare "
    "compile compose convert count create describe design draft draw edit email estimate explain "
    "fill find fix generate give help invite list look make move note order organise organize "
    "outline pack pick plan plot prepare propose put rank recap recommend rephrase reply "
    "reschedule reserve review revise rewrite schedule search send set shorten show sort suggest "
    "sum summarise summarize teach tell text translate update use walk write"
)
_ASKS_FOR = re.compile(
    r"\b(?:please|pls|plz|(?:can|could|would) (?:you|u)|i'm looking for"
    r"|i(?: need| want| would like|'d like) (?:you|an?|some|help|ideas)"
    r"|por favor|s'il (?:te|vous) plait|stp|per favore|bitte|alsjeblieft|prosze|пожалуйста|lutfen"
    r"|tolong)\b|请|請|帮|幫|して|ください|お願い|줘|주세요|ช่วย"
)
# Imperatives that wish someone well, or point at a picture.
_WISH = re.compile(
    r"keep (?!track|a |an )|take (?:care|it)|have (?:fun|a )|see (?:you|ya)|talk (?:to|soon|later)"
    r"|catch (?:you|ya)|stay |enjoy|hope|wish|love |can t |never |hang in|don t |let me know|way to"
    r"|feel |look (?!up|for|through)|check (?:out|it|this)|make (?:sure|the most)|will do|got it"
)
_VERBS = _set("is are was were am has have had s re m ll will would can could should")
_SUBJECTS = _set("i we you he she they")
_OBJECTS = _set("us this his its")
_AFTER_A_NOUN = _set("for from of and") | {""}  # "gift ideas for mum", but "Kim likes jazz"
_LEAD_INS = _set("and also now then so just ok okay hey hi let lets s")
_CLAUSE = re.compile(r"[,;:，、]| - ")
_INFLECTED = re.compile(r"(?:ing|ed|s|ly)$")


def is_small_talk(question: str) -> bool:
    """Whether a folded question only exclaims, or asks how someone is."""
    found = [*dropwhile(_PLEASANTRIES.__contains__, words(question))]
    english = SPACED[0]
    if found[:2] in (["what", "a"], ["what", "an"]):
        return True
    if not {"i", "we", "my", "our", "me", "us"}.isdisjoint(found):
        return False
    return all(w in english.stop_words or w in _PLEASANTRIES or w in _CHITCHAT for w in found)


def is_noise(found: list[str]) -> bool:
    """Whether these words, which are a whole message, only greet, thank or laugh."""
    return len(found) <= 3 and _PLEASANTRIES.issuperset(found)


def requests(message: str) -> list[str]:
    """The sentences that ask for something to be done, folded."""
    parts = [(sentence, _main_clause(sentence)) for sentence in sentences(message)]
    is_alone = sum(bool(clause) for _, clause in parts) == 1
    return [
        sentence
        for sentence, clause in parts
        if _ASKS_FOR.search(sentence) or (clause and _is_imperative(sentence, clause, is_alone))
    ]


def _main_clause(sentence: str) -> list[str]:
    """The words of the first clause that is more than a name or a pleasantry."""
    for clause in _CLAUSE.split(sentence):
        found = [*dropwhile(_LEAD_INS.__contains__, filterfalse(str.isdigit, words(clause)))]
        if (len(found) > 1 or any(map(is_unspaced, found))) and not _is_pleasantry(found[0]):
            return found
    return []


def _is_imperative(sentence: str, clause: list[str], is_alone: bool) -> bool:
    if _WISH.match(" ".join(clause)) or (sentence.endswith("!") and not is_alone):
        return False
    if clause[0] in _TASKS and clause[1] not in _VERBS:
        return True
    found = words(sentence)
    is_short = is_alone and len(found) <= LONGEST_REQUEST and not sentence.endswith("!")
    return is_short and _opens_with_a_verb(clause, language_of(found))


def _is_pleasantry(word: str) -> bool:
    return word in _PLEASANTRIES or bool(_UNSPACED_PLEASANTRY.search(word))


def _opens_with_a_verb(clause: list[str], language: Language) -> bool:
    """A guess: a statement opens with its subject, and a verb such as "is" follows soon."""
    first = clause[0]
    if is_unspaced(first):
        return not first.startswith(("我", "私", "僕")) and not first.endswith(("です", "た", "了"))
    if first in language.stop_words:
        return False
    if language is not SPACED[0] and language.stop_words:
        return True
    stem = forms(first)[0]
    is_inflected = stem[:2] != first[:2] or (len(stem) < len(first) and _INFLECTED.search(first))
    second, third = clause[1], "".join(clause[2:3])
    is_past = second.endswith("ed") or regular(second) != second
    is_present = second.endswith("s") and second not in _OBJECTS and third not in _AFTER_A_NOUN
    tells = second in _SUBJECTS or is_past or is_present
    return not is_inflected and not tells and _VERBS.isdisjoint(clause[1:_SUBJECT_WORDS])
