"""The rows of jobs and of their runs."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace

from runtime.store import codec
from runtime.store.engines.base import Connection
from runtime.store.jobs import KEPT_CHARS, Job, JobRun, JobTask, JobTiming, RunOutcome, RunState
from runtime.store.sql.boxes import put_in_inbox
from runtime.store.sql.rows import ALL
from runtime.tokens import well_formed

log = logging.getLogger(__name__)

KEPT_RUNS = 50  # per job
_JOB_VALUES = ("session_id", "maker", "schedule", "task", "since", "next_at", "paused", "failures")
IS_RUNNING = "EXISTS (SELECT 1 FROM job_runs WHERE job = jobs.id AND state = 'running')"
IS_SPENT = f"maker != '' AND next_at IS NULL AND NOT {IS_RUNNING}"  # a finished one-off
# A sent message leaves the outbox, so an ordinary delivery need not know about runs.
_DELIVERY = """CASE WHEN outbox_id IS NULL THEN 'none' WHEN refused IS NOT NULL THEN 'refused'
    WHEN EXISTS (SELECT 1 FROM outbox WHERE id = outbox_id) THEN 'pending' ELSE 'delivered' END"""


def read_jobs(db: Connection, where: str, *values: object) -> Iterator[Job]:
    for row in db.execute(f"SELECT * FROM jobs WHERE {where}", values):
        job_id, session_id, maker, schedule, stored, since, next_at, paused, failures = row
        try:
            when, fields = JobTiming(**json.loads(schedule)), json.loads(stored)
            task = JobTask(**fields | {"prompts": tuple(fields["prompts"])})
        except (ValueError, TypeError, KeyError):  # the other jobs must go on
            log.error("job:%s: its row in the table `jobs` is unreadable, so it is skipped", job_id)
            continue
        yield Job(job_id, session_id, maker, when, task, since, next_at, bool(paused), failures)


def read_job(db: Connection, job_id: str) -> Job | None:
    return next(read_jobs(db, "id = ?", well_formed(job_id)), None)


def write_job(db: Connection, job: Job) -> None:
    what = job.id, job.session_id, job.maker, codec.to_json(job.when), codec.to_json(job.task)
    state = job.since, job.next_at, job.paused, job.failures
    db.execute(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
        + ", ".join(f"{column} = excluded.{column}" for column in _JOB_VALUES),
        (*what, *state),
    )


def read_runs(db: Connection, where: str, *values: object) -> list[JobRun]:
    rows = db.execute(
        f"SELECT id, job, slot, started, ended, state, text, {_DELIVERY}, used_tools, restarts,"
        " coalesce(refused, CASE WHEN state = 'failed' THEN text ELSE '' END)"
        f" FROM job_runs WHERE {where} ORDER BY id DESC",
        values,
    )
    runs = (JobRun(*row) for row in rows)
    return [
        replace(run, state=RunState(run.state), used_tools=bool(run.used_tools)) for run in runs
    ]


def is_running(db: Connection, job_id: str) -> bool:
    return any(read_jobs(db, f"id = ? AND {IS_RUNNING}", job_id))


def add_run(db: Connection, job_id: str, slot: float | None, state: RunState, now: float) -> JobRun:
    [(run_id,)] = db.execute(
        "INSERT INTO job_runs (job, slot, started, ended, state) VALUES (?, ?, ?, ?, ?)"
        " RETURNING id",
        (job_id, slot, now, None if state is RunState.RUNNING else now, state.value),
    )
    db.execute(
        "DELETE FROM job_runs WHERE id IN (SELECT id FROM job_runs WHERE job = ?"
        f" ORDER BY state = 'running' DESC, id DESC LIMIT {ALL} OFFSET ?)",
        (job_id, KEPT_RUNS),
    )
    return read_runs(db, "id = ?", run_id)[0]


def end_run(db: Connection, run_id: int, outcome: RunOutcome, now: float) -> bool:
    """Store the outcome, except its posts. False if the run is gone."""
    found = db.execute(
        "UPDATE job_runs SET ended = ?, state = ?, text = ? WHERE id = ? RETURNING job",
        (now, outcome.state.value, well_formed(outcome.text[:KEPT_CHARS]), run_id),
    ).fetchall()
    for (job_id,) in found:
        change = "UPDATE jobs SET failures = ?, paused = paused | ? WHERE id = ?"
        db.execute(change, (outcome.failures, outcome.pause, job_id))
        if outcome.context:
            put_in_inbox(db, outcome.context)
        if outcome.history is not None:
            db.execute("DELETE FROM job_history WHERE job = ?", (job_id,))
            db.executemany(
                f"INSERT INTO job_history (job, {codec.ENTRY_COLUMNS})"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [(job_id, *codec.entry_to_row(entry)) for entry in outcome.history],
            )
    return bool(found)


def erase_jobs(db: Connection, session_id: str) -> None:
    """A configured job stays, but not what it has told this chat."""
    db.execute("DELETE FROM jobs WHERE session_id = ? AND maker != ''", (session_id,))
    of_chat = "job IN (SELECT id FROM jobs WHERE session_id = ?)"
    db.execute(f"UPDATE job_runs SET text = '' WHERE {of_chat}", (session_id,))
    # A run that has read the history would store it again.
    has_read = "state = 'running' AND job IN (SELECT job FROM job_history)"
    db.execute(f"DELETE FROM job_runs WHERE {of_chat} AND {has_read}", (session_id,))
    db.execute(f"DELETE FROM job_history WHERE {of_chat}", (session_id,))


def expire_jobs(db: Connection, cutoff: float) -> bool:
    """Whether anything was deleted."""
    deletions = (
        db.execute("DELETE FROM job_runs WHERE ended < ?", (cutoff,)),
        db.execute("DELETE FROM job_history WHERE at < ?", (cutoff,)),
        db.execute(f"DELETE FROM jobs WHERE {IS_SPENT} AND id NOT IN (SELECT job FROM job_runs)"),
    )
    return any(deletion.rowcount for deletion in deletions)
