from runtime.chats.event_stream import BACKLOG, EventStream
from runtime.events import CompactStarted, Occurrence


async def test_a_subscriber_that_never_reads_costs_a_bounded_backlog():
    stream = EventStream()
    subscription = stream.subscribe()
    for number in range(BACKLOG + 5):
        stream.publish(Occurrence("s", number, "", CompactStarted(1, False)))
    stream.close()
    assert [item.at async for item in subscription] == list(range(5, BACKLOG + 5))
