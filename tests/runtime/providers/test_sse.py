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


PARTS = [b'data: {"a":"\xe5\x8c\x97"}\n', b"data: {\xff}\n", b"\n", b"\n", b"event: ping\n"]
PARTS += [b"event: a.b\n", b"data: {\r}\n", b"data: {}\r\n", b"data: {", b'data: {"data: "}\n']


@given(st.lists(st.lists(st.sampled_from(PARTS), min_size=1, max_size=4).map(b"".join)))
def test_whole_events_at_once_decode_as_they_do_byte_by_byte(chunks):
    def decoded(chunks):
        decoder = EventDecoder()
        return [event for chunk in chunks for event in decoder.feed(chunk)] + decoder.finish()

    assert decoded(chunks) == decoded(bytes([byte]) for byte in b"".join(chunks))
