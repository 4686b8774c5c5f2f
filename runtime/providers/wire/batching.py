"""Reading many streams in batches.

Waking up for a token costs ten times what reading it does. So while many answers are being
written, each stream rests between reads, and its tokens gather in the kernel's buffer.
"""

import asyncio
import math

import aiohttp

UNBATCHED_STREAMS = 4
STEP = 0.1  # seconds; a rest is so many of these, so that streams wake together
STREAMS_A_STEP = 10
MOST_STEPS = 5
FULL_BATCH = 64 * 1024  # bytes; after so much, a rest would fill the buffer and slow the server


def rest_for(streams: int, elapsed: float) -> float:
    """The seconds between two reads, which is the most by which an answer's end is noticed late.

    It grows by a step for each second of the answer, so a short one is hardly delayed.
    """
    if streams <= UNBATCHED_STREAMS:
        return 0.0
    return STEP * math.ceil(min(MOST_STEPS, streams / STREAMS_A_STEP, elapsed))


async def rest(response: aiohttp.ClientResponse, seconds: float) -> None:
    """Leave the response's socket unread for up to so long."""
    transport = response.connection and response.connection.transport
    if not transport:  # the body has arrived, and the connection may be another request's by now
        return
    if limit := getattr(transport, "set_read_buffer_limits", None):
        limit(1, 0)  # or TLS would go on reading the socket into a buffer of its own
    transport.pause_reading()
    try:
        # Until a moment that the other streams wake at too, so that one poll serves them all.
        await asyncio.sleep(seconds - asyncio.get_running_loop().time() % seconds)
    finally:
        if not transport.is_closing():
            transport.resume_reading()
    # TLS hands over what it holds at once, and the rest of the batch two rounds of the loop later.
    for _ in range(3 if limit else 0):
        await asyncio.sleep(0)
