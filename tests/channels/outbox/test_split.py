import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.outbox.splitting import split_text, without_mention

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
CLUSTERS = [FAMILY, SCOTLAND, "🇵🇹", "👍🏽", "e\u0301", "1\ufe0f\u20e3", "\u1112\u1161\u11ab", "字"]

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
fragments = st.sampled_from([*CLUSTERS, " ", "\n", "\n\n", "\r\n", "word"]) | st.characters(
    exclude_categories=["Cs"]
)


def units(text):
    return len(text.encode("utf-16-le")) // 2


@quick
@given(st.lists(fragments, max_size=80).map("".join), st.integers(2, 40))
def test_pieces_fit_and_hold_every_visible_character_once(text, limit):
    pieces = split_text(text, limit)
    assert all(piece.strip() and units(piece) <= limit for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


@quick
@given(st.lists(st.sampled_from(CLUSTERS), max_size=40), st.integers(units(SCOTLAND), 40))
def test_what_is_drawn_as_one_character_stays_whole(clusters, limit):
    boundaries = {"".join(clusters[:n]) for n in range(len(clusters) + 1)}
    pieces = split_text("".join(clusters), limit)
    assert {"".join(pieces[:n]) for n in range(len(pieces) + 1)} <= boundaries


@quick
@given(st.lists(st.text("ab", min_size=1, max_size=10), max_size=30), st.integers(10, 40))
def test_a_word_that_fits_is_never_cut(words, limit):
    assert " ".join(split_text(" ".join(words), limit)).split() == words


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("one two three\n\nab\ncd efgh", ["one two three", "ab\ncd efgh"]),
        ("one two three\r\n\r\na\r\ncd efgh", ["one two three", "a\r\ncd efgh"]),
        ("one two three\nab cd efgh", ["one two three", "ab cd efgh"]),
        ("a\n\none two three four five", ["a\n\none two three", "four five"]),
        ("x" * 20, ["x" * 20]),
        ("x" * 21, ["x" * 20, "x"]),
        ("😀" * 11, ["😀" * 10, "😀"]),
        ("a" + " " * 100 + "b", ["a", "b"]),
        (" \n\t", []),
        ("a\ud83d\ude00b\ud83d", ["a😀b\ufffd"]),
    ],
)
def test_where_the_cut_falls(text, pieces):
    assert split_text(text, 20) == pieces


@pytest.mark.parametrize("unit", ["x", "\u0301", "🇵", "a "])
def test_a_huge_text_is_cut_into_full_pieces(unit):
    text = unit * 200_000
    assert len(split_text(text, 2000)) == units(text) // 2000


def test_a_limit_too_small_for_an_emoji_is_refused():
    with pytest.raises(ValueError, match="surrogate pair"):
        split_text("😀", 1)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("@bot /status", "/status"),
        ("@bot/status", "/status"),
        ("@bot,\nhello", "hello"),
        ("@bot :)", ":)"),
        ("@bot", "@bot"),
        ("@bot  ", "@bot  "),
        ("@bot's fine", "@bot's fine"),
        ("hi @bot there", "hi @bot there"),
    ],
)
def test_only_a_leading_mention_with_text_after_it_goes(text, left):
    assert without_mention(text, "@bot") == left
