"""Clocks that spare the tests from waiting."""

import asyncio

START = 1_804_075_200.0  # 2027-03-03 12:00 UTC


class FakeClock:
    """Time moves when told to. A sleep is noted, moves the time, and returns at once."""

    def __init__(self, now=START):
        self.time = now
        self.sleeps = []
        self.alarms = {}  # a future for each task in `sleep_until`, with its moment

    def now(self):
        return self.time

    def advance(self, seconds):
        self.time += seconds
        for alarm, moment in self.alarms.items():
            if moment <= self.time and not alarm.done():
                alarm.set_result(None)

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.advance(seconds)
        await asyncio.sleep(0)

    async def sleep_until(self, moment):
        """Unlike `sleep`, this waits for something else to move the time."""
        alarm = asyncio.get_running_loop().create_future()
        self.alarms[alarm] = moment
        self.advance(0)
        try:
            await alarm
        finally:
            del self.alarms[alarm]
