"""The tree that the web chat draws a reply from."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.gateway.markdown import tree

TAGS = {"p", "a", "strong", "em", "s", "code", "pre", "hr", "blockquote", "ul", "ol", "li"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", *(f"h{n}" for n in range(1, 7))}
PIECES = [*"*_`[]()|>#!\n -", "```", "\n\n", "1. ", "word", "<img src=x>", "|a|b|\n|-|-:|\n"]
PIECES += ["](javascript:alert(1))", "](https://example.org/a)", "](//example.org)", "](/sign-out)"]


def elements(nodes):
    for node in nodes:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2])


def words(nodes):
    return "".join(node if isinstance(node, str) else words(node[2]) for node in nodes)


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_only_known_elements_and_web_links(markdown):
    for tag, attributes, _ in elements(tree(markdown)):
        assert tag in TAGS
        assert set(attributes) <= {"href", "start", "class"}
        assert attributes.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    ("markdown", "links"),
    [
        ("See https://example.org/a_(b).", ["https://example.org/a_(b)"]),
        (
            "(https://example.org/a), <https://example.org>",
            ["https://example.org/a", "https://example.org"],
        ),
        ("见https://example.org/a。好", ["https://example.org/a"]),
        ("![a cat](https://example.org/cat.png)", ["https://example.org/cat.png"]),
        ("`https://example.org` [x](JaVaScRiPt:alert(1)) [y](data:text/html,x)", []),
    ],
)
def test_links(markdown, links):
    assert [a["href"] for tag, a, _ in elements(tree(markdown)) if tag == "a"] == links


def test_no_word_is_lost():
    assert words(tree("|a|b|\n|-|-|\n|1|2|surplus|")) == "ab12surplus"
    assert words(tree("<b>2*3*4</b> __init__ C:\\new")) == "<b>2*3*4</b> __init__ C:\\new"
    assert words(tree("```echo hi\nls\n```")) == "echo hi\nls"
    assert tree("> " * 50 + "deep") == []  # shown as plain text
