from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from runtime.messages import Entry, Kind
from runtime.search.passages import HEADING, Passage, block, excerpt, phrase_excerpt
from runtime.search.query import parse
from runtime.search.quoting import quote_passages
from runtime.search.splitting import WHOLE_BYTES, split
from runtime.tokens import byte_length, estimate_tokens

texts = st.builds(lambda text, times: f"a{text}" * times, st.text(), st.integers(1, 40))


@given(st.lists(st.tuples(texts, st.text()), max_size=8), st.integers(0, 400))
def test_a_block_fits_and_everything_in_it_is_quoted(said, max_tokens):
    entries = [
        Entry(Kind.USER, text, number, number * 50_000, speaker=speaker)
        for number, (text, speaker) in enumerate(said, 1)
    ]
    text, ids = block(entries, {"a": 1.0}, max_tokens, UTC)
    assert bool(text) == bool(ids)
    if text:
        assert estimate_tokens(text) <= max_tokens
        assert text.startswith(HEADING) and text.endswith("\n")
        lines = [line for line in text.splitlines()[1:] if not line.startswith("> ")]
        assert all(line.endswith("Jan 1970:") for line in lines)
        assert len(text.splitlines()) == 1 + len(lines) + len(ids)


@given(
    st.sampled_from(["größe ", "word ", "文字"]),
    st.sampled_from(["Zürich", "北京", "INV-20931"]),
    st.integers(0, 300),
    st.integers(0, 300),
)
def test_an_excerpt_is_short_and_holds_the_match(filler, word, before, after):
    text = f"{filler * before} {word} {filler * after}"
    query = parse(word)
    for shown in excerpt(text, query.weights, 200), phrase_excerpt(text, query.text, 200):
        assert word in shown
        assert byte_length(shown) <= 200


@given(texts)
def test_passages_are_short_and_lose_nothing(text):
    passages = split(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < byte_length(passage) <= WHOLE_BYTES for passage in passages)


@given(
    st.lists(st.tuples(texts, st.sampled_from("AB"), st.integers(0, 2)), max_size=12),
    st.integers(0, 600),
    st.randoms(use_true_random=False),
)
def test_any_passages_in_any_order_fit_and_stay_quoted(said, max_tokens, chance):
    passages = [
        Passage(entry, number, text, number + 1 == len(split(entry.text)))
        for n, (whole, speaker, day) in enumerate(said, 1)
        for entry in [Entry(Kind.CONTEXT, whole, n, day * 86_400, speaker=speaker)]
        for number, text in enumerate(split(whole))
    ]
    chance.shuffle(passages)
    text, ids = quote_passages(passages, {}, max_tokens, UTC)
    assert bool(text) == bool(ids)
    assert not text or estimate_tokens(text) <= max_tokens
    assert all(x.startswith("> ") or x.endswith("Jan 1970:") for x in text.splitlines()[1:])
