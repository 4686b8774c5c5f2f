from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from runtime.providers.wire.sse import EventDecoder

STREAM = (
    "\ufeffdata: 北京\r\n\r\n: ping\n\nevent: x\ndata:a\ndata: b\n\ndata:\n\ndata: last".encode()
)


@given(st.lists(st.integers(0, len(STREAM))))
def test_events_do_not_depend_on_where_the_bytes_are_split(cuts):
    cuts = sorted([0, *cuts, len(STREAM)])
    decoder = EventDecoder()
    events = [event for start, end in pairwise(cuts) for event in decoder.feed(STREAM[start:end])]
    assert events + decoder.finish() == ["北京", "a\nb", "last"]
