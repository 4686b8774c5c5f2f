"""Ids, taken apart and put together."""

from hypothesis import given
from hypothesis import strategies as st

from runtime.address import Address, PersonId

PART = st.text(st.characters(exclude_characters=":"), min_size=1)


@given(st.lists(PART, min_size=1, max_size=5))
def test_an_id_is_printed_as_it_was_stored(parts):
    text = ":".join(parts)
    assert str(Address.parse(text)) == str(PersonId.parse(text)) == text
    assert Address.parse(text).whole_chat == ":".join(parts[:2])


def test_a_topic_is_apart_from_its_chat_and_a_persons_id_stays_whole():
    assert Address.parse("telegram:-100500:7") == Address("telegram", "-100500", "7")
    assert PersonId.parse("matrix:@ana:example.org") == PersonId("matrix", "@ana:example.org")


def test_a_platforms_bare_name_is_no_chat_of_it():
    assert Address.parse("console:main").is_local
    assert not Address.parse("console").is_local
