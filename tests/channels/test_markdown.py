import re
import subprocess
import sys
from itertools import combinations, count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels.base import Piece
from channels.markdown import for_discord, for_telegram, literal_for_discord, parse
from tests.channels.discord_display import displayed

LINKS = "\n".join(f"- [page {n}](https://example.com/{n})" for n in range(150))


@pytest.fixture(autouse=True)
def no_failure_hides_behind_the_fallback(caplog):
    yield
    assert not caplog.get_records("call")


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(piece, span):
    start = 2 * span.offset
    return piece.text.encode("utf-16-le")[start : start + 2 * span.length].decode("utf-16-le")


def on_telegram(markdown, limit=4096):
    """Each piece's text and styled stretches, after a check of what Telegram demands."""
    shown = []
    for piece in for_telegram(markdown, limit):
        assert piece.text.strip()
        assert units(piece.text) <= limit
        assert len(piece.spans) <= 100
        for span in piece.spans:
            assert 0 <= span.offset < span.offset + span.length <= units(piece.text)
        for outer, inner in combinations(piece.spans, 2):
            if inner.offset < outer.offset + outer.length:
                assert outer.offset <= inner.offset
                assert inner.offset + inner.length <= outer.offset + outer.length
                kinds = {outer.type, inner.type}
                assert len(kinds) == 2
                assert not kinds & {"code", "pre"} or kinds == {"code", "blockquote"}
        shown.append((piece.text, [(s.url or s.type, covered(piece, s)) for s in piece.spans]))
    return shown


def on_discord(markdown, limit=2000):
    pieces = for_discord(markdown, limit)
    assert all(p.text.strip() and units(p.text) <= limit and not p.spans for p in pieces)
    return [displayed(piece.text) for piece in pieces]


def squeezed(text):
    return "".join(text.split())


both = pytest.mark.parametrize("show", [on_telegram, on_discord])

# Each "W" becomes a word of its own, and each "U" an address of its own.
FRAGMENTS = [
    *[
        " W ",
        " W ",
        "W",
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "\t",
        "    ",
        "😀",
        "👨\u200d👩\u200d👧",
        "漢字。",
    ],
    *["*", "**", "***", "_", "__", "~", "~~", "`", "``", "||", "\\", "|", "[", "]", "(", ")", "!"],
    *[" **W** ", " *W* ", "~~W~~", "`W`", " **W *W** W* ", "<W>", "</W>", "<!-- W -->", "&W;"],
    *["\n# ", "\n#### ", "\n> ", "\n> > ", "\n- ", "\n  - ", "\n1. ", "\n7) ", "\n---\n", "-# "],
    *["\n```\n", "\n~~~\n", "```", "\n```W W\n", "\n```py\n" + "  W = W\n" * 30 + "```\n"],
    *["[W](U)", '[W](U "W")', "![W](U)", "[![W](U)](U)", "[W](W)", " U ", "\n[W]: U\n", "[W][W]"],
    *["\n| W | W |\n|---|--:|\n", "| W | W | W |\n", "\n" + "> " * 25 + "W"],
]


@st.composite
def markdowns(draw):
    numbers = count()
    template = "".join(draw(st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=40)))
    # Spaces keep a word from growing longer than a message, which would have to be cut.
    text = re.sub(r"(\S{20})", r"\1 ", template)
    return re.sub("W", lambda _: f"w{next(numbers)}x", text.replace("U", "https://a.bc/W"))


def assert_whole(show, markdown, limit):
    shown = show(markdown, limit)
    assert shown
    text = " ".join(text for text, _ in shown)
    targets = {kind for _, styled in shown for kind, _ in styled if "://" in kind}
    languages = re.findall(r"(?:```|~~~)[ \t]*(w\d+x)", markdown)
    seen = re.findall(r"w\d+x", " ".join([text, *targets]))
    assert len(seen) == len(set(seen))
    assert set(seen) <= set(re.findall(r"w\d+x", markdown)) <= {*seen, *languages}
    for char in "😀👧漢":
        assert text.count(char) == markdown.count(char)


@both
@settings(max_examples=300)
@given(markdowns(), st.sampled_from([150, 300, 2000]))
def test_pieces_fit_and_no_word_is_lost_or_repeated(show, markdown, limit):
    assert_whole(show, markdown, limit)


@both
@settings(max_examples=25)
@given(markdowns())
def test_every_prefix_of_a_stream_can_be_shown_and_leaves_the_end_the_same(show, markdown):
    unstreamed = show(markdown, 150)
    for end in range(1, min(len(markdown), 120)):
        assert_whole(show, markdown[:end], 150)
    assert show(markdown, 150) == unstreamed


@settings(max_examples=300)
@given(markdowns())
def test_discord_shows_the_characters_that_telegram_does(markdown):
    telegram, discord = (show(markdown, 10_000) for show in (on_telegram, on_discord))
    assert squeezed("".join(t for t, _ in discord)) == squeezed("".join(t for t, _ in telegram))


@settings(max_examples=300)
@given(markdowns(), st.sampled_from([150, 2000]))
def test_literal_text_is_displayed_as_it_is(text, limit):
    pieces = literal_for_discord(text, limit)
    assert all(piece.strip() and units(piece) <= limit for piece in pieces)
    shown = [displayed(piece) for piece in pieces]
    assert squeezed("".join(words for words, _ in shown)) == squeezed(text)
    assert not any(styled for _, styled in shown)


@pytest.mark.parametrize(
    "text",
    [
        "Add discord:2001 to allow_from or allow_chats.",
        "See https://example.com/_a_/b*c*d?e=__f__ (it is long).",
        "It runs at 0 9 * * * - daily, #1 of [2] > 1 ~ a|b, C:\\Users",
    ],
)
def test_literal_text_that_discord_would_not_interpret_is_not_escaped(text):
    assert literal_for_discord(text) == [text]


@both
@pytest.mark.parametrize(
    "text",
    [
        "List<int> and Map<K, List<V>> in <b>tags</b> &amp; <!-- a comment -->",
        "2*3*4 and x**2 + y**2 and (a)*(b)*(c)",
        "*",
        "a lone * here, and one more * there",
        "snake_case_name, _private and __init__.py with __name__ == '__main__'",
        r"C:\Users\me\.config\_old\*.txt and \\server\share\#1",
        "C:\\dir\\\nnext line",
        r"\(x\) and \[ y \] and ¯\\(ツ)",
        "COUNT(*), MAX(*) in src/*/a/*.py, **/*.js and *.*",
        "arr[i](x), handlers[0]() and [a](javascript:alert(1)) or [b](../c.md)",
        "[c](https://user@example.com) [d](tg://user?id=1) [e](http://localhost:80)",
        "[text][1]\n\n[1]: https://example.com 'A title'",
        "https://example.com/_a_/__b__/c",
        ">= 5\n>>> 1 + 1",
        "**unclosed and ~~crossed",
        "a || b || c",
        "first\nsecond\n  indented, with a `\n\nlast",
        "1. a\n1. b\n9. c",
        "42.",
        "#",
        "```",
        "> " * 30 + "deep",
    ],
)
def test_what_only_looks_like_markup_arrives_as_written(show, text):
    [(shown, styled)] = show(text)
    assert (shown, styled) == (text, [])


@both
def test_inline_styles(show):
    [(text, styled)] = show(r"😀 **b** *i* _j_ ~~s~~ `a*b*` [l](https://a.bc/d 'T') \*e\* **F**ast")
    assert text == '😀 b i j s a*b* l "T" *e* Fast'
    assert styled == [
        *[("bold", "b"), ("italic", "i"), ("italic", "j"), ("strikethrough", "s")],
        *[("code", "a*b*"), ("https://a.bc/d", "l"), ("bold", "F")],
    ]


@both
def test_bold_needs_no_spaces_in_cjk_text(show):
    shown = show("**注意：**请看**「文档」**吧")
    assert shown == [("注意：请看「文档」吧", [("bold", "注意："), ("bold", "「文档」")])]


@both
def test_a_link_cannot_pose_as_another_address_and_an_image_is_a_link(show):
    shown = show("[https://bank.example](https://a.bc) ![cat](https://a.bc/cat.png)")
    assert shown == [("https://bank.example (https://a.bc) cat", [("https://a.bc/cat.png", "cat")])]


BLOCKS = "## Plan\n\n> said `so`\n> > inner\n\n1. one\n   - sub\n     more\n2. two\n\n---\nend"


def test_blocks_on_telegram():
    text = "Plan\n\nsaid so\n│ inner\n\n1. one\n   • sub\n     more\n2. two\n\n────────────\nend"
    styled = [("bold", "Plan"), ("blockquote", "said so\n│ inner"), ("code", "so")]
    assert on_telegram(BLOCKS) == [(text, styled)]


def test_blocks_on_discord():
    assert for_discord(BLOCKS) == [Piece(BLOCKS.replace("> >", "> │").replace("---", "─" * 12))]


@both
def test_a_table_is_aligned_and_keeps_surplus_cells(show):
    table = "| Name | n |\n|---|--:|\n| 漢字漢 | **1** | more |\n| a\\|b | 200 |\n| c |"
    lines = "Name   |   n\n-------+----\n漢字漢 |   1 | more\na|b    | 200\nc"
    assert show(table) == [(lines, [("pre", lines)])]


@both
def test_a_long_fence_is_reopened_with_its_indentation(show):
    code = "\n".join(f"    line_{n} = a * b" for n in range(600))
    shown = show(f"```python\n{code}\n```")
    assert len(shown) > 2
    assert all(styled == [("pre", text)] for text, styled in shown)
    assert "\n".join(text for text, _ in shown) == code


def test_a_reopened_fence_keeps_its_language():
    fence = "```python\n" + "x = 1\n" * 2000
    assert {p.spans[0].language for p in for_telegram(fence)} == {"python"}
    assert {p.text.split("\n")[0] for p in for_discord(fence)} == {"```python"}


@both
def test_a_block_that_fits_in_one_message_is_not_cut(show):
    code = "\n".join(["x = 1"] * 20)
    shown = show(f"{'word ' * 30}\n```\n{code}\n```", 200)
    assert [styled for _, styled in shown] == [[], [("pre", code)]]


@both
def test_backticks_in_code_do_not_end_it(show):
    [(text, styled)] = show("````\n```js\n*a*\n```\n````\n``` a``b ```")
    assert text.split() == ["```js", "*a*", "```", "a``b"]
    assert [kind for kind, _ in styled] == ["pre", "code"]


@both
def test_150_links_all_keep_their_address(show):
    links = [link for _, styled in show(LINKS) for link in styled]
    assert links == [(f"https://example.com/{n}", f"page {n}") for n in range(150)]


@both
@pytest.mark.parametrize("text", ["", " \n", ">", "```\n```", "[]()", "\ud83d"])
def test_there_is_always_a_piece(show, text):
    assert len(show(text)) == 1


@pytest.mark.parametrize("render", [for_telegram, for_discord])
@pytest.mark.parametrize("unit", ["*a* ", "![", "[a](", "\\*", "- ", "#\n", "a|b\n", "|-"])
def test_the_work_grows_in_step_with_hostile_input(render, unit):
    def calls(repeats):
        counter = count()
        sys.setprofile(lambda *_: next(counter))
        try:
            render("a|b\n-|-\n" + unit * repeats, 100)
        finally:
            sys.setprofile(None)
        return next(counter)

    assert calls(600) < 5 * calls(150)


def test_text_without_markup_does_not_load_the_parser():
    check = (
        "import sys, bot.cli.talk; from channels.markdown import for_discord, for_telegram;"
        "[render('Set allow_from (see [1]) - 2 < 3!') for render in (for_discord, for_telegram)];"
        "sys.exit('markdown_it' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


STARTS = "a|**b** c|*d|# h|- i|1. n|  in|    code|> q|> q\n>|```\nx|```py\nx|~~~\nx|---|-|***"
LINES = st.sampled_from([*STARTS.split("|"), "a|b", "-|-", "\r", "", "", "", "", "", ""])


@settings(max_examples=500)
@given(st.lists(LINES, max_size=14).map("\n".join))
def test_parsing_in_sections_equals_parsing_the_whole(markdown):
    assert parse.parse(markdown, 100) == list(parse._section(markdown, 100).runs)


def test_the_previews_of_a_growing_reply_parse_a_finished_section_once():
    reply = "\n\n".join(f"Growing section **{n}**" for n in range(20))
    before = parse._cached.cache_info().misses
    for end in range(len(reply)):
        for_telegram(reply[:end])
    assert parse._cached.cache_info().misses - before == 19
