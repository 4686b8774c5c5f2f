"""Which messages get passages, and which day they are about."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.search.need import need_of

WEDNESDAY = date(2027, 3, 3)


@pytest.mark.parametrize(
    "message",
    [
        "plan dinner for Friday",
        "Plan dinner for Friday!",
        "ok now book the usual hotel",
        "Thanks. Draft a note to the landlord.",
        "Bo and Kim are coming over. Suggest a dessert.",
        "hey, tell me the wifi password",
        "let's pick a restaurant",
        "I need a packing list for Oslo",
        "can you redo the budget",
        "rework the budget",
        "gift ideas for mum",
        "Planea la cena del viernes",
        "Schreib eine Einladung für Freitag",
        "составь меню на пятницу",
        "帮我安排周五的晚餐",
        "金曜日の夕食を考えてください",
    ],
)
def test_a_request_needs_the_past(message):
    assert need_of(message, "Ana", WEDNESDAY).requested


@pytest.mark.parametrize(
    "message",
    [
        "thanks",
        "Thanks for the dinner plan!",
        "thank you so much, dinner was lovely",
        "great, see you tomorrow",
        "Good morning! How's it going?",
        "haha what a dinner",
        "got it",
        "sounds good to me",
        "have a nice weekend",
        "Dinner was great.",
        "went hiking with the dog",
        "I love this restaurant",
        "Sam likes jazz",
        "turn 3",
        "muchas gracias por la cena",
        "danke für den Plan",
        "спасибо за меню",
        "谢谢你的晚餐计划",
        "👍",
    ],
)
def test_thanks_small_talk_and_statements_do_not(message):
    assert need_of(message, "Ana", WEDNESDAY) is None


@pytest.mark.parametrize(
    ("question", "day"),
    [
        ("what did we decide on Tuesday?", date(2027, 3, 2)),
        ("what did we decide last Wednesday?", date(2027, 2, 24)),
        ("who is cooking on Tuesday?", None),
        ("what happened yesterday?", date(2027, 3, 2)),
        ("what happened today?", WEDNESDAY),
        ("who called on 14 February?", date(2027, 2, 14)),
        ("who called on December 24th?", date(2026, 12, 24)),
        ("who called on the 1st of March, 2025?", date(2025, 3, 1)),
        ("who called on 2027-01-05?", date(2027, 1, 5)),
        ("who called on 30 February?", None),
        ("who called in March 2026?", None),
        ("¿qué pasó el 12 de febrero?", date(2027, 2, 12)),
        ("wer hat am 12. Februar angerufen?", date(2027, 2, 12)),
        ("qui a appelé hier ?", date(2027, 3, 2)),
        ("wer wohnt hier?", None),
        ("2月12日谁打电话了？", date(2027, 2, 12)),
    ],
)
def test_the_day_that_a_question_names(question, day):
    named = need_of(question, "Ana", WEDNESDAY).day
    assert (named and named.day) == day


@given(st.lists(st.sampled_from(["may", "31", "0", "9999", "99", "月", "-", "?"]) | st.text()))
def test_any_text_has_a_need_with_terms_or_none(parts):
    for separator in ("", " "):
        need = need_of(separator.join(parts), "Ana", WEDNESDAY)
        assert need is None or need.query.weights


@pytest.mark.parametrize(
    "message",
    [
        "wats the wifi password",
        "wheres the key",
        "ok wen is the train",
        "waht is the deposit",
        "do we have a tent",
        "has Bo paid",
        "will the train stop in Oslo",
        "should i bring a tent",
    ],
)
def test_a_question_typed_in_haste_is_one(message):
    assert need_of(message, "Ana", WEDNESDAY).asked


@pytest.mark.parametrize("message", ["will do", "has been a long week", "should be fine by noon"])
def test_a_statement_without_its_subject_is_none(message):
    assert not need_of(message, "Ana", WEDNESDAY)
