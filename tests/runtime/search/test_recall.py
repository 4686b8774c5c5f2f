import asyncio
import random
from dataclasses import replace
from datetime import UTC

import pytest

from runtime.messages import Entry, Kind
from runtime.search.lookup import search
from runtime.search.passages import HEADING
from runtime.search.recall import Recalled, recall
from runtime.search.scope import SearchScope
from runtime.store.base import Change
from runtime.store.sql.index import (
    BATCH,
    MOST_POSTINGS,
    PAGE_ENTRIES,
    SHELF,
    STEP_ENTRIES,
    unindex_session,
)
from runtime.tokens import estimate_tokens
from tests.engines import open_store
from tests.fakes.clock import START

ALL = SearchScope("s", 0, 10**6)

# What was said, and a question about it that has no question mark.
FACTS = [
    ("We bought two kayaks in Bergen", "where did we buy the kayak"),
    ("Dejé las llaves en el cajón azul", "donde deje la llave"),
    ("Die Wohnungen in Köln kosten 900 Euro", "was kostet die Wohnung nochmal"),
    ("Le rendez-vous chez l'ophtalmologue est jeudi", "c'est quand l'ophtalmologue"),
    ("Мою собаку зовут Шарик", "напомни имя собаки"),
    ("Pasaportumu çekmeceye koydum", "pasaport nerede"),
    ("Το διαβατήριο είναι στο συρτάρι", "Πού έβαλα τα διαβατήρια;"),
    ("وضعت المفتاح في الدرج", "أين مفتاح البيت"),
    ("שמתי את הדרכון במגירה", "איפה דרכון"),
    ("मेरी किताबें अलमारी में हैं", "किताब कहाँ है"),
    ("我下个月要去北京出差", "我什么时候去北京"),
    ("猫の名前はタマです", "うちの猫は何だっけ"),
    ("여권은 서랍에 넣었어요", "여권이 어디 있지"),
    ("ฉันจองโรงแรมที่เชียงใหม่แล้ว", "โรงแรมอยู่ที่ไหน"),
]


@pytest.fixture
async def store(tmp_path, store_url):
    store = await open_store(tmp_path / "test.db", store_url)
    yield store
    await store.close()


async def add(store, *said, chat="s", first=1):
    entries = (
        Entry(Kind.USER, item, speaker="Ana") if isinstance(item, str) else item for item in said
    )
    numbered = [replace(e, id=n, at=e.at or START) for n, e in enumerate(entries, first)]
    await store.commit(Change(chat, numbered))


async def found(store, query, scope=ALL, limit=10, **options):
    return [hit.entry.id for hit in await search(store.index, scope, query, limit, **options)]


async def recalled(store, message, scope=ALL, max_tokens=800):
    return await recall(store.index, scope, message, "Ana", max_tokens, UTC)


@pytest.mark.parametrize(("fact", "question"), FACTS)
async def test_a_fact_is_recalled_in_any_language(store, fact, question):
    await add(store, *(said for said, _ in FACTS))
    assert fact in (await recalled(store, question, max_tokens=60)).text


@pytest.mark.parametrize("query", ["北京", "INV-20931", "inv20931", "20931", "ZURICH", "🎉"])
async def test_search_finds_a_word_inside_a_sentence(store, query):
    await add(store, "我要去北京出差, for INV-20931 in Zürich 🎉", "东京 INV-20932", "other")
    assert (await found(store, query))[0] == 1


async def test_an_answer_comes_with_its_question_speaker_and_date(store):
    await add(store, "Which wine for Friday?", Entry(Kind.ASSISTANT, "The Rioja.\nChilled."))
    passages = "Wed 03 Mar 2027:\n> Ana: Which wine for Friday?\n> assistant: The Rioja. Chilled.\n"
    assert await recalled(store, "what wine was it") == Recalled(HEADING + passages, (1, 2))


async def test_the_person_and_the_month_that_are_named_come_first(store):
    bo = Entry(Kind.CONTEXT, "the rent is now 700, says the letter", speaker="Bo")
    june = Entry(Kind.USER, "the rent is now 800, says the letter", at=START + 95 * 86400)
    await add(store, bo, june, "the rent is now 900, says the letter")
    assert (await recalled(store, "What is Bo's rent?", max_tokens=42)).ids == (1,)
    assert (await recalled(store, "What was the rent in June?", max_tokens=42)).ids == (2,)


@pytest.mark.parametrize("message", ["I like wine.", "How are you?", "Is Pluto a planet?", "?"])
async def test_most_messages_get_nothing(store, message):
    await add(store, "How are you? The wine is a Rioja")
    assert await recalled(store, message) == Recalled()


async def test_nothing_outside_the_scope_is_found_even_as_a_neighbour(store):
    await add(store, *(f"wine number {n}" for n in range(1, 9)))
    scope = SearchScope("s", 1, 7, rewound=((3, 4),), skip=frozenset({6}))
    assert (await recalled(store, "Which wine?", scope)).ids == (2, 5, 7)
    assert await found(store, "wine", scope) == [7, 5, 2]
    assert await found(store, "wine", scope, phrase=True) == [7, 5, 2]


@pytest.mark.parametrize("phrase", [False, True])
async def test_only_what_was_said_is_found(store, phrase):
    await add(
        store,
        Entry(Kind.TOOL_RESULT, "kayak", tool_name="read_file"),
        Entry(Kind.TOOL_RESULT, "kayak", tool_name="search_history"),
        Entry(Kind.TOOL_RESULT, "kayak", tool_name="read_history"),
        Entry(Kind.SUMMARY, "kayak"),
        Entry(Kind.USER, "hello", preamble="kayak", recalled="kayak"),
    )
    assert await found(store, "kayak", phrase=phrase) == [1]


@pytest.mark.parametrize("query", ['"kayak', "kayak NOT x", "a:kayak*) OR (", "\0kayak\ud83d %"])
async def test_a_query_is_never_syntax(store, query):
    await add(store, "kayak", "canoe")
    assert await found(store, query) == [1]


async def test_a_phrase_is_never_missed(store):
    huge = Entry(Kind.TOOL_RESULT, "x " * 20_000 + "To  BE, or\nnót to be" + " y" * 20_000)
    await add(store, huge, "to be, or not to be", *["be or not"] * (PAGE_ENTRIES + 5))
    hits = await search(store.index, ALL, "to be, or not", 5, phrase=True)
    assert [hit.entry.id for hit in hits] == [2, 1]
    assert "To BE, or nót to be" in hits[1].excerpt
    assert await found(store, "never said", phrase=True) == []
    assert await found(store, " ", phrase=True) == []


async def test_each_entry_is_indexed_once_however_it_arrives(store):
    numbers = [*range(2, BATCH + 10), 1]
    for number in numbers:
        await add(store, "kayak", first=number)
        if number == 5:
            assert await found(store, "kayak") == [5, 4, 3, 2]
    matches = await store.index.matches("s", ["kayak"], 0, ALL.through)
    assert sorted(posting[0] for posting in matches.postings["kayak"]) == sorted(numbers)


async def test_another_chat_changes_nothing(store):
    await add(store, "red kayak", "blue canoe")
    before = await store.index.matches("s", ["kayak", "secret"], 0, ALL.through)
    await add(store, *["secret kayak"] * BATCH, chat="other")
    assert await store.index.matches("s", ["kayak", "secret"], 0, ALL.through) == before
    assert await found(store, "secret") == await found(store, "secret", phrase=True) == []


async def test_a_search_reads_a_bounded_part_and_still_finds_the_oldest_rare_word(store):
    common = [str(number) for number in range(40)]
    await add(store, "kayak", *[" ".join(common)] * 3000)
    matches = await store.index.matches("s", common, 0, ALL.through)
    assert sum(map(len, matches.postings.values())) <= MOST_POSTINGS + PAGE_ENTRIES
    assert await found(store, " ".join([*common, "kayak"]), limit=1) == [1]


async def test_a_scope_may_begin_and_end_on_any_shelf(store):
    await add(store, *["kayak"] * 6, first=SHELF - 3)
    assert await found(store, "kayak", SearchScope("s", SHELF - 2, SHELF)) == [SHELF, SHELF - 1]
    assert await found(store, "kayak", SearchScope("s", SHELF, SHELF + 1)) == [SHELF + 1]


async def add_two_chats(store):
    for first in range(1, 6 * BATCH, BATCH):
        await add(store, *[f"XYLOPHONE{first} 北京"] * BATCH, first=first)
        await add(store, *[f"kept{first}"] * BATCH, chat="other", first=first)
    assert await found(store, "xylophone")


def raw_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


async def test_forgetting_leaves_nothing_of_the_index(store, tmp_path):
    await add_two_chats(store)
    await store.commit(Change("s", erase=True))
    assert b"xylo" not in raw_bytes(tmp_path)  # only the index would have it in lower case
    await add(store, "afresh")
    assert await found(store, "xylophone") == []
    assert await found(store, "afresh") == [1]
    assert await found(store, "kept", replace(ALL, session_id="other"))


@pytest.mark.sqlite_only
async def test_forgetting_leaves_no_word_in_the_files(store, tmp_path):
    await add_two_chats(store)
    await store.commit(Change("s", erase=True))
    raw = raw_bytes(tmp_path)
    assert b"kept" in raw
    assert b"XYLO" not in raw and "北".encode() not in raw


@pytest.mark.parametrize(
    ("question", "little"),
    [
        ("How would you clean a kayak?", True),
        ("can you explain what a kayak is?", True),
        ("How do I clean my kayak?", False),
        ("How to clean a kayak? And what colour was it?", False),
        ("Where is the kayak?", False),
    ],
)
async def test_a_request_for_general_advice_gets_few_passages(store, question, little):
    await add(store, *(f"Trip {n} with the kayak was a long and windy one" for n in range(100)))
    recalled = await recall(store.index, ALL, question, "Ana", 800, UTC)
    assert recalled.ids
    assert (estimate_tokens(recalled.text) <= 200) == little


async def test_a_long_entry_far_from_the_match_is_not_worth_its_tokens(store):
    long = "The weather stayed as it was. " * 20
    await add(store, "The locker code is 4711", "Noted", "Fine", "Good", long)
    recalled = await recall(store.index, ALL, "What is the locker code?", "Ana", 800, UTC)
    assert recalled.ids == (1, 2, 3, 4)


def overheard(speaker, text, day=0):
    return Entry(Kind.CONTEXT, text, at=START + day * 86400, source=speaker, speaker=speaker)


FILLER = [f"Nothing much to report on item {n}" for n in range(40)]


async def test_a_request_gets_what_is_relevant_unless_its_words_are_everywhere(store):
    await add(store, "No peanuts at dinner, Bo is allergic", *FILLER)
    assert 1 in (await recalled(store, "plan dinner for Friday")).ids
    assert await recalled(store, "list each item") == Recalled()


async def test_the_passage_that_matches_is_found_deep_in_a_long_entry(store):
    clauses = [f"Clause {n} is about matters of no interest to anybody." for n in range(200)]
    clauses[150] = "The deposit is 2,400 euros."
    await add(store, " ".join(clauses))
    assert "2,400 euros" in (await recalled(store, "How much is the deposit?", max_tokens=150)).text


async def test_another_passage_of_an_entry_in_view_is_still_recalled(store):
    await add(store, "The deposit is 900. " + "And so on. " * 200 + "Pets are allowed.")
    first = await recalled(store, "How much is the deposit?", max_tokens=120)
    question = "Are pets allowed, and what of the deposit?"
    second = await recall(store.index, ALL, question, "Ana", 800, UTC, in_view=[first])
    assert ("900" in first.text, "900" in second.text, "Pets" in second.text) == (True, False, True)


@pytest.mark.parametrize("kind", [Kind.ASSISTANT, Kind.TOOL_RESULT])
async def test_what_a_person_said_comes_before_long_output(store, kind):
    output = Entry(kind, "A budget helps, and a wedding needs a budget most of all. " * 30)
    await add(store, output, *FILLER, "Our wedding budget is 9,000", *FILLER, output)
    assert "9,000" in (await recalled(store, "What is the wedding budget?", max_tokens=130)).text


@pytest.mark.parametrize(
    ("said", "asked"),
    [("psasport", "passport"), ("pasport", "passport"), ("passport", "psasport")],
)
async def test_a_slip_of_the_finger_still_matches(store, said, asked):
    await add(store, *FILLER, f"{said} is in the blue drawer", *FILLER)
    assert "blue drawer" in (await recalled(store, f"where is the {asked}", max_tokens=60)).text


async def test_a_thought_over_several_lines_comes_as_one(store):
    lines = [overheard("Bo", text) for text in ("so the plumber", "he can do thursday", "at 8")]
    await add(store, *FILLER, *lines, *FILLER)
    block = (await recalled(store, "when is the plumber coming?", max_tokens=200)).text
    assert "> Bo: so the plumber / he can do thursday / at 8\n" in block


async def test_a_speaker_is_known_by_what_the_others_call_them(store):
    thanks = [overheard("k8_92", "here you go"), overheard("Bo", "thanks, Kate!")] * 3
    cars = [overheard(who, f"my car is {hue}") for who, hue in (("k8_92", "red"), ("Bo", "tan"))]
    await add(store, *thanks, *FILLER, cars[0], *FILLER, cars[1], *FILLER)
    assert "red" in (await recalled(store, "What colour is Kate's car?", max_tokens=34)).text


async def test_a_day_is_recalled_though_no_word_matches(store):
    await add(
        store, *FILLER, overheard("Bo", "Lisbon it is, then", day=6), overheard("Bo", "hm", 12)
    )
    question, now = "what did we decide on Tuesday?", START + 12 * 86400
    scope = SearchScope("s", 0, len(FILLER) + 2)
    assert "Lisbon" in (await recall(store.index, scope, question, "Ana", 60, UTC, now=now)).text


async def test_a_rebuild_of_the_index_lets_other_chats_go_on(store):
    await add(store, *["kayak"] * (3 * STEP_ENTRIES))
    await store._database.submit(lambda db: unindex_session(db, "s"))
    searching = asyncio.create_task(store.index.matches("s", ["kayak"], 0, ALL.through))
    await asyncio.sleep(0)
    await add(store, "canoe", chat="other")
    assert not searching.done()
    assert len((await searching).postings["kayak"]) == 3 * STEP_ENTRIES


async def test_a_reaction_is_recalled_only_where_it_may_be_the_answer(store):
    lines = [
        "lol",
        "haha ok",
        "is the tent booked",
        "yes",
        "see you at six",
        "bring maps",
        "lol 😂",
    ]
    await add(store, *FILLER, *(overheard("AB"[n % 2], text) for n, text in enumerate(lines)))
    block = (await recalled(store, "Did we book the tent?")).text
    assert ("yes" in block, "lol" in block, "haha" in block) == (True, False, False)


async def test_everyday_words_are_no_match_unless_a_person_said_them_together(store):
    chance, everyday = random.Random(1), [f"{a}{b}x" for a in "bcdfg" for b in "aeiou"]
    await add(store, *(" ".join(chance.sample(everyday[:20], 4)) for _ in range(60)))
    assert await recalled(store, " ".join(everyday[:12]) + "?") == Recalled()
    await add(store, " ".join(everyday[:12]), first=61)
    assert 61 in (await recalled(store, " ".join(everyday[:12]) + "?")).ids
