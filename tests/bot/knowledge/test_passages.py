from hypothesis import given
from hypothesis import strategies as st

from bot.knowledge.passages import HEAD_CHARS, MOST_BYTES, passages_of


def places(text, name="a.md"):
    return [passage.place for passage in passages_of(text, name)]


def test_a_heading_closes_those_at_its_level_and_below():
    text = "intro\n# A\n## B\nx\n### C\nx\n## D\nx\n# E\nx"
    assert places(text) == ["", "A > B", "A > B > C", "A > D", "E"]


def test_a_comment_in_code_is_no_heading():
    assert places("# A\n```sh\n# install\nmake\n```") == ["A"]
    assert places("# install\nmake", "build.sh") == [""]


def test_a_heading_goes_on_over_pages_but_not_over_slides():
    assert places("[Page 1]\n# A\nx\n[Page 2]\ny", "a.pdf") == ["page 1, A", "page 2, A"]
    assert places("[Slide 1]\n# A\nx\n[Slide 2]\ny", "a.pptx") == ["slide 1, A", "slide 2"]


def test_each_passage_of_a_table_has_its_head_and_the_text_after_it_has_none():
    text = "| Part | Shelf |\n|---|--:|\n" + "| bolt | 7 |\n" * 200 + "\n# Next\nwords"
    *table, after = passages_of(text, "a.md")
    assert len(table) > 2 and all(p.text.startswith("| Part | Shelf |\n| bolt") for p in table)
    assert after.text == "# Next\nwords"


@given(st.lists(st.sampled_from(["a", "好" * 200, "word " * 99, "\n", "\n\n", "# ", "```"])))
def test_no_character_is_lost_and_no_passage_is_long(parts):
    whole = "".join(parts)
    texts = [passage.text for passage in passages_of(whole, "a.md")]
    assert "".join("".join(texts).split()) == "".join(whole.split())
    assert all(len(text.encode()) <= MOST_BYTES + HEAD_CHARS for text in texts)
