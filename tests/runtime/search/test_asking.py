import pytest

from runtime.search.questions import questions


@pytest.mark.parametrize(
    "message",
    [
        "The code?",
        "what was the door code",
        "ok and when is the flight",
        "Remind me what the vet said.",
        "did we pay the invoice",
        "¿El código",
        "donde deje las llaves",
        "c'était quoi le code",
        "wann ist der Termin",
        "напомни код от двери",
        "Το κλειδί;",
        "الرمز؟",
        "متى الموعد",
        "密码？",
        "我的密码是多少",
        "会議はいつでしたっけ",
        "회의가 언제였지",
        "รหัสคืออะไร",
        "बैठक कब है",
        "toplantı yarın mı",
    ],
)
def test_a_question_is_recognised(message):
    assert questions(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "thanks",
        "I was late again",
        "What a day!",
        "See https://example.org/page?id=3",
        "Mañana voy al médico.",
        "Ich bin gleich da",
        "Я уже дома",
        "我到家了",
        "今日は雨です。",
    ],
)
def test_a_statement_is_not(message):
    assert not questions(message)


def test_only_the_asking_sentences_are_returned():
    assert questions("I am home. Is v1.2 out? Bye!") == [" is v1.2 out?"]
