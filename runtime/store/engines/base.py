"""What the engines share: a connection on its own thread, where operations share a commit."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Cursor(Protocol):
    """A statement's result."""

    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...

    def close(self) -> None: ...


class Connection(Protocol):
    """The part of `sqlite3.Connection` that the statements in `store.sql` may use."""

    def execute(self, statement: str, values: Sequence[Any] = ..., /) -> Cursor: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Cursor: ...


Operation = Callable[[Connection], T]


class Engine(ABC):
    """A database. The classes in `store.sql` submit their operations here.

    While one batch is being flushed to disk the next gathers, so many chats cost one fsync.
    """

    def __init__(self, thread: ThreadPoolExecutor) -> None:
        self.scrubs = 0  # how many have begun
        self.is_lost = False  # the connection has ended, and every operation fails
        self._thread = thread
        self._gathered: list[tuple[Operation[Any], asyncio.Future[Any]]] = []
        self._flusher: asyncio.Task[None] | None = None

    def submit(self, operation: Operation[T]) -> "asyncio.Future[T]":
        """Queue an operation. Cancelling the future does not take it back."""
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._gathered.append((operation, future))
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return future

    async def rows(self, statement: str, *values: object) -> list[Any]:
        """Run one statement, which may write, and return its rows."""
        return await self.submit(lambda db: db.execute(statement, values).fetchall())

    @abstractmethod
    async def damage(self) -> str:
        """What is wrong with the stored data, or "" if nothing is."""

    @abstractmethod
    async def scrub(self) -> None:
        """Remove the copies of deleted rows from the disk, as far as that holds up no chat."""

    @abstractmethod
    async def scrub_fully(self, scrubs_before: int) -> bool:
        """For rows that were deleted when `scrubs` had that value. False if copies remain."""

    @abstractmethod
    def last_ids(self, db: Connection) -> dict[str, int]:
        """The highest id that each table has given out, which a deleted row may have had."""

    @abstractmethod
    def continue_ids(self, db: Connection, last_ids: Mapping[str, int]) -> None:
        """Number new rows after these ids, and after the rows that were put in with theirs."""

    async def close(self) -> None:
        while self._flusher:
            await self._flusher
        await asyncio.wrap_future(self._thread.submit(self._disconnect))
        self._thread.shutdown()

    async def _flush(self) -> None:
        while self._gathered:
            batch, self._gathered = self._gathered, []
            outcomes = await self._outcomes([operation for operation, _ in batch])
            for (_, future), outcome in zip(batch, outcomes, strict=True):
                if future.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
        self._flusher = None

    async def _outcomes(self, operations: list[Operation[Any]]) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(self._run, operations))

    def _run(self, operations: list[Operation[Any]]) -> list[Any]:
        """Each operation's result or exception. A failure does not fail the other operations."""
        try:
            return self._transact(operations)
        except Exception as error:
            failure = self._failure(error)
            if len(operations) > 1:
                return [self._run([operation])[0] for operation in operations]
            return [failure]

    @abstractmethod
    def _transact(self, operations: list[Operation[Any]]) -> list[Any]:
        """Run the operations in one transaction, during which no other process writes."""

    @abstractmethod
    def _failure(self, error: Exception) -> Exception:
        """A `StoreError` if the database failed. Any other error is a bug, which no retry fixes."""

    @abstractmethod
    def _disconnect(self) -> None: ...
