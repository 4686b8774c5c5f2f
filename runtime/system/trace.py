"""Which turn the running code works for, so that every log line can name the turn."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Trace:
    session_id: str
    trace_id: str


current_trace: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextmanager
def tracing(session_id: str, trace_id: str) -> Iterator[None]:
    token = current_trace.set(Trace(session_id, trace_id))
    try:
        yield
    finally:
        current_trace.reset(token)
