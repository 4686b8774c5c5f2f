import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.speech.words import first_part, spoken_words


@pytest.mark.parametrize(
    ("markdown", "spoken"),
    [
        ("# Plan\n\n**Buy** _two_ ~~old~~ `eggs`!", "Plan.\nBuy two old eggs!"),
        ("- milk\n- [x] eggs\n\n3. mix\n4. bake", "milk.\neggs.\n3. mix.\n4. bake."),
        ("Run this:\n```sh\nrm -rf build/*\n```\nThen wait.", "Run this:\nThen wait."),
        ("See [the guide](https://example.com/a_b?c=1).", "See the guide."),
        ("At https://www.example.com/a/b?c=1#d, or <http://x.org/>.", "At example.com, or x.org."),
        ("见https://example.com/a。好的", "见example.com。好的."),
        ("| Item | **Cost** |\n|---|--:|\n| tea | 3 |", "Item, Cost.\ntea, 3."),
        ("> Привет 👋🏽, <@123> мир\n\n---", "Привет, мир."),
        ("2 * 3 < 7, it is -5 °C and 20%", "2 * 3 < 7, it is -5 °C and 20%."),
        ("Open `my_file` in C#", "Open my file in C#"),
        ("```\nprint(1)\n```", ""),
        ("👍", ""),
    ],
)
def test_only_words_are_read(markdown, spoken):
    assert spoken_words(markdown) == spoken


def test_a_long_reply_is_cut_after_a_sentence():
    assert first_part("One two. Three four. Five six.", 25) == "One two. Three four."
    assert first_part("你好吗。我很好。谢谢你。", 10) == "你好吗。我很好。"
    assert first_part("one two three four", 12) == "one two"


@given(
    st.lists(st.sampled_from([*"ab1 .\n*_`|-#>[]()\0\ud800é好", "-|-"])).map("".join),
    st.integers(1, 40),
)
def test_any_reply_gives_a_start_within_the_limit(markdown, limit):
    words = spoken_words(markdown)
    part = first_part(words, limit)
    assert words.startswith(part) and len(part) <= limit and bool(part) == bool(words)
    assert "\0" not in part and "`" not in part
