import asyncio

from channels.outbox.pacing import OLDEST_EVERY, Pacer, Rate, prioritised
from runtime.messages import Priority
from runtime.system.clock import Backoff
from tests.fakes.clock import FakeClock

LOOSE = Rate(interval=1, burst=1000)
CHAT = Rate(interval=2, burst=3)


class StoppedClock(FakeClock):
    """Sleeps overlap, as those of concurrent tasks do."""

    async def sleep(self, seconds):
        self.sleeps.append(seconds)
        await asyncio.sleep(0)


async def send(pacer, chats, rate=CHAT):
    for chat in chats:
        await pacer.wait(chat, rate)


async def test_a_burst_goes_at_once_and_the_rest_at_the_rate():
    clock = FakeClock()
    await send(Pacer(clock, LOOSE), [1] * 5)
    assert clock.sleeps == [2, 2]


async def test_a_rest_earns_one_burst_and_no_more():
    clock = FakeClock()
    pacer = Pacer(clock, LOOSE)
    await send(pacer, [1] * 3)
    clock.advance(3600)
    await send(pacer, [1] * 4)
    assert clock.sleeps == [2]


async def test_all_chats_share_the_overall_rate():
    clock = FakeClock()
    await send(Pacer(clock, Rate(interval=0.5, burst=2)), range(4))
    assert clock.sleeps == [0.5, 0.5]


async def test_concurrent_sends_queue_up_without_holding_back_another_chat():
    clock = StoppedClock()
    pacer = Pacer(clock, LOOSE)
    await asyncio.gather(*(pacer.wait(chat, CHAT) for chat in [1] * 6 + [2]))
    assert clock.sleeps == [2, 4, 6]


async def test_idle_chats_are_forgotten():
    clock = FakeClock()
    pacer = Pacer(clock, LOOSE)
    await send(pacer, range(500))
    clock.advance(2)
    await send(pacer, [0])
    assert pacer.busy_chats == 1


async def test_setting_the_clock_back_stalls_nothing():
    clock = FakeClock()
    pacer = Pacer(clock, LOOSE)
    await send(pacer, [1])
    clock.advance(-3600)
    await send(pacer, [1])
    assert clock.sleeps == []


async def test_pauses_double_up_to_a_cap_and_start_over():
    clock = FakeClock()
    backoff = Backoff(clock, longest=5)
    for _ in range(5):
        await backoff.pause()
    backoff.reset()
    await backoff.pause()
    await backoff.pause(at_least=60)
    assert clock.sleeps == [1, 2, 4, 5, 5, 1, 60]


async def test_spare_turns_never_make_two_real_sends_wait():
    clock, rate = FakeClock(), Rate(interval=4, burst=5)
    pacer = Pacer(clock, Rate(interval=0.25, burst=10))
    assert [pacer.spare(1, rate) for _ in range(5)] == [True, True, True, False, False]
    await send(pacer, [1, 1], rate)
    assert clock.sleeps == []


class Line:
    """Sends that wait for an overall rate of one a second. Each goes when `let_through` says."""

    def __init__(self):
        self.clock, self.sent = FakeClock(), []
        self.clock.sleep = lambda seconds: self.clock.sleep_until(self.clock.now() + seconds)
        self.pacer = Pacer(self.clock, Rate(interval=1, burst=2))

    async def join(self, *priorities):
        async def wait(priority):
            with prioritised(lambda: priority):
                await self.pacer.wait(1, LOOSE)
            self.sent.append(priority)

        tasks = [asyncio.create_task(wait(priority)) for priority in priorities]
        await self.let_through(0)
        return tasks

    async def let_through(self, sends):
        for seconds in [0] + [1] * sends:
            self.clock.advance(seconds)
            for _ in range(10):
                await asyncio.sleep(0)


async def test_answers_go_first_then_jobs_previews_and_refusals():
    line = Line()
    await line.join(*[Priority.ANSWER] * 3, *reversed(Priority))
    await line.let_through(6)
    assert line.sent[3:] == list(Priority)


async def test_a_stream_of_answers_starves_nothing():
    line = Line()
    await line.join(*[Priority.ANSWER] * 3, Priority.JOB, *[Priority.ANSWER] * 20)
    await line.let_through(30)
    assert line.sent.index(Priority.JOB) <= 3 + OLDEST_EVERY


async def test_a_cancelled_send_gives_up_its_place():
    line = Line()
    tasks = await line.join(*[Priority.ANSWER] * 4, Priority.JOB)
    tasks[2].cancel()
    tasks[3].cancel()
    await line.let_through(1)
    assert line.sent[2:] == [Priority.JOB]


async def test_previews_yield_to_jobs_and_take_turns_with_refusals():
    for priority, granted in (Priority.JOB, [False, False]), (Priority.REFUSAL, [True, False]):
        line = Line()
        await line.join(*[priority] * 5)
        assert [line.pacer.spare(2, LOOSE) for _ in range(2)] == granted
        await line.let_through(6)
        assert len(line.sent) == 5
