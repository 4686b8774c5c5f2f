"""Clocks that spare the tests from waiting."""

import asyncio

START = 1_804_075_200.0  # 2027-03-03 12:00 UTC


class FakeClock:
    """Time moves when told to. A sleep is noted, moves the time, and returns at once."""

    def __init__(self, now=START):
        self.time = now
        self.sleeps = []

    def now(self):
        return self.time

    def advance(self, seconds):
        self.time += seconds

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.time += seconds
        await asyncio.sleep(0)
