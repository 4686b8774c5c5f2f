"""The calls of the jobs' triggers. A call waits until it has a run, and its key outlasts that."""

from collections.abc import Callable

from runtime.store.engines.base import Connection
from runtime.store.jobs import (
    KEYS_KEPT_FOR,
    MOST_WAITING_CALLS,
    CallVerdict,
    Job,
    JobRun,
    RunState,
    TriggerCall,
)
from runtime.store.sql import job_rows as rows


def add_call(db: Connection, call: TriggerCall, per_minute: int, now: float) -> CallVerdict:
    def count(condition: str, *values: object) -> int:
        query = f"SELECT count(*) FROM job_calls WHERE job = ? AND {condition}"
        [(found,)] = db.execute(query, (call.job, *values))
        return int(found)

    db.execute(
        "DELETE FROM job_calls WHERE job = ? AND at < ? AND run IS NOT NULL AND payload = ''",
        (call.job, now - KEYS_KEPT_FOR),
    )
    if not (job := rows.read_job(db, call.job)) or not job.when.trigger:
        return CallVerdict.NO_JOB
    if call.key and count("key = ?", call.key):
        return CallVerdict.DUPLICATE
    if job.paused:
        return CallVerdict.PAUSED
    if per_minute and count("at > ? AND at <= ?", now - 60, now) >= per_minute:
        return CallVerdict.TOO_FAST
    if count("run IS NULL") >= MOST_WAITING_CALLS:
        return CallVerdict.TOO_MANY
    db.execute(
        "INSERT INTO job_calls (job, key, at, event, payload) VALUES (?, ?, ?, ?, ?)",
        (call.job, call.key, now, call.event, call.payload),
    )
    return CallVerdict.ACCEPTED


def take_calls(db: Connection, mine: Callable[[Job], bool], now: float) -> list[tuple[Job, JobRun]]:
    oldest = db.execute(
        "SELECT id, job, at FROM job_calls"
        " WHERE id IN (SELECT min(id) FROM job_calls WHERE run IS NULL GROUP BY job) ORDER BY id"
    ).fetchall()
    begun = []
    for call_id, job_id, at in oldest:
        job = rows.read_job(db, job_id)
        if job and mine(job) and not (job.paused or rows.is_running(db, job_id)):
            run = rows.add_run(db, job_id, at, RunState.RUNNING, now)
            db.execute("UPDATE job_calls SET run = ? WHERE id = ?", (run.id, call_id))
            begun.append((job, run))
    return begun


def call_of(db: Connection, run_id: int) -> TriggerCall | None:
    found = db.execute("SELECT job, key, event, payload FROM job_calls WHERE run = ?", (run_id,))
    return next((TriggerCall(*row) for row in found.fetchall()), None)


def erase_payload(db: Connection, run_id: int) -> None:
    db.execute("UPDATE job_calls SET payload = '' WHERE run = ?", (run_id,))


def drop_waiting(db: Connection, job_id: str) -> None:
    db.execute("DELETE FROM job_calls WHERE job = ? AND run IS NULL", (job_id,))


def count_waiting(db: Connection) -> dict[str, int]:
    query = "SELECT job, count(*) FROM job_calls WHERE run IS NULL GROUP BY job"
    return dict(db.execute(query).fetchall())
