"""Owners for background tasks, so that none dies unnoticed or outlives the program."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar

from runtime.system.clock import Clock

log = logging.getLogger(__name__)
T = TypeVar("T")

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    """Cancel the tasks, and wait until they have ended."""
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks)


class TaskSet:
    """Tasks that each do one thing and end. Whoever starts them closes the set."""

    def __init__(self, name: str, expected: tuple[type[Exception], ...] = ()) -> None:
        """A failure is logged unless it is `expected`, which means that a caller awaits it."""
        self._name = name
        self._expected = expected
        self._tasks: set[asyncio.Task[Any]] = set()

    def __len__(self) -> int:
        return len(self._tasks)

    def start(self, work: Coroutine[Any, Any, T], *, traced: bool = False) -> asyncio.Task[T]:
        """Unless it is `traced`, the task's log lines do not name the turn that started it."""
        task = asyncio.create_task(work, name=self._name, context=None if traced else Context())
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def close(self, grace: float = 0) -> None:
        """Cancel whatever has not ended within `grace` seconds."""
        if grace and self._tasks:
            await asyncio.wait(self._tasks, timeout=grace)
        while self._tasks:  # a cancelled task may start another
            await cancel(*self._tasks)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and type(error) not in self._expected:
            log.error("Unexpected failure in %s", self._name, exc_info=error)


class Supervisor:
    """Keeps the long-running tasks alive. A task that raises is logged and started again.

    `problems` names the tasks that are waiting for a restart, and `/healthz` fails for them.
    """

    def __init__(self, clock: Clock) -> None:
        self.problems: dict[str, str] = {}
        self._clock = clock
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def start(self, name: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """The task ends when `work` returns, or when it is stopped."""
        running = self._keep_alive(name, work)
        task = self._tasks[name] = asyncio.create_task(running, name=name, context=Context())
        return task

    async def stop(self, *names: str) -> None:
        await cancel(*(self._tasks.pop(name) for name in names if name in self._tasks))

    async def close(self) -> None:
        await self.stop(*self._tasks)

    async def _keep_alive(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        pause = FIRST_PAUSE
        while True:
            began = self._clock.now()
            try:
                return await work()
            except Exception:
                if self._clock.now() - began >= LONGEST_PAUSE:  # the task had run for a while
                    pause = FIRST_PAUSE
                log.exception("The task %s failed, and starts again in %g s", name, pause)
            self.problems[name] = "failed, and is about to start again; the log says why"
            try:
                await self._clock.sleep_until(self._clock.now() + pause)
            finally:
                del self.problems[name]
            pause = min(LONGEST_PAUSE, pause * 2)
