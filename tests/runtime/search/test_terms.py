import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.search.query import MOST_TERMS, parse
from runtime.search.terms import fold, fold_phrase, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Café", "CAFE"),
        ("Straße", "STRASSE"),
        ("İstanbul", "istanbul"),
        ("Łódź", "lodz"),
        ("ёлка", "Елка"),
        ("ΟΔΟΣ", "οδός"),
        ("ＩＮＶ－１２", "inv-12"),
        ("مُحَمَّد ٤٢", "محمد 42"),
        ("ｶﾞｽ", "ガス"),
        ("it’s", "it's"),
    ],
)
def test_variants_fold_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(("one", "other"), [("ガス", "カス"), ("काम", "कम"), ("мой", "мои")])
def test_marks_that_make_another_letter_stay(one, other):
    assert fold(one) != fold(other)


def test_spacing_is_folded_in_a_phrase():
    assert fold_phrase(" Two\n\t words ") == "two words"
    assert fold_phrase("去 北京 by train") == fold_phrase("去北京by train")


def test_a_stop_word_of_one_language_is_a_subject_in_another():
    assert "hat" in parse("where did I leave my hat").weights
    assert "hat" not in parse("wo hat er die Schlüssel").weights


@pytest.mark.parametrize("text", ["in March", "en marzo", "3月に", "on 2026-03-04"])
def test_a_month_is_recognised(text):
    assert parse(text).months == {3}


@given(st.text())
def test_a_query_asks_only_for_terms_that_its_own_text_has(text):
    weights = parse(text).weights
    assert set(weights) <= set(terms(text))
    assert len(weights) <= MOST_TERMS


@pytest.mark.parametrize("text", ["see INV-20931 now", "a\tINV-20931.", "北京 inv.20931"])
def test_an_identifier_is_found_among_plain_words(text):
    assert "inv20931" in terms(text)
