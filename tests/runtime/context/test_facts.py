"""Reading a summary and its facts from whatever a model wrote."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.context.facts import read_fact, split_facts
from runtime.context.notes import MOST_FACTS, NOTE_CHARS


@pytest.mark.parametrize(
    ("answer", "summary", "facts"),
    [
        ("They met.", "They met.", []),
        ("They met.\nNotes:\n- a", "They met.\nNotes:\n- a", []),
        ("They met.\n\n### [Notes]:\n\n1. a\n\n2) b", "They met.", ["a", "b"]),
        ("They met.\n[notes] a\nb", "They met.", ["a", "b"]),
        ("They met.\n**[notes]** (none)", "They met.", []),
        ("They met.\n```\n[notes]\na\n```", "They met.\n```", ["a"]),
        ("They met.\n[notes](http://a.test) is the page.", None, []),
        ("[notes]\n- a\n- b\n\nThey met.", "They met.", ["a", "b"]),
        ("[notes]\nThey met.\n\nThey left.", "They met.\n\nThey left.", []),
        ("They met.\n[notes]\na\n\nThey left.", "They met.\n\nThey left.", ["a"]),
        ("They met.\n[notes]\na\nb\nc\nd\ne\nf", "They met.\nf", [*"abcde"]),
        ("[notes]\n- a", "", ["a"]),
    ],
)
def test_what_is_no_fact_stays_in_the_summary(answer, summary, facts):
    assert split_facts(answer) == (answer if summary is None else summary, facts)


def test_an_answer_that_was_cut_off_counts_only_if_its_summary_is_whole():
    assert split_facts("They met.\n[notes]\n- a\n- b is cu", cut_off=True) == ("They met.", ["a"])
    assert split_facts("They met an", cut_off=True) == ("", [])
    assert split_facts("[notes]\n- a\n\nThey met an", cut_off=True) == ("", [])


@given(st.lists(st.sampled_from(["[notes]", "", "- a{}", "b{}", "c{}" + "." * 400]), max_size=12))
def test_no_line_is_lost(forms):
    lines = [form.format(f"<{n}>") for n, form in enumerate(forms)]
    summary, facts = split_facts("\n".join(lines))
    assert len(facts) <= MOST_FACTS
    assert all(0 < len(fact) <= NOTE_CHARS for fact in facts)
    for line in set(lines) - {"[notes]", ""}:
        assert line in summary or line.removeprefix("- ") in facts


@pytest.mark.parametrize(
    "fact", ["replaces 2: a b", "(Replaces note #2) a b", "replaces 2: [2027-03-03, Ana] a  b"]
)
def test_a_fact_can_name_the_note_that_it_replaces(fact):
    assert read_fact(fact) == (2, "a b")
