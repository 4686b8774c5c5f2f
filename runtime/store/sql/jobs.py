"""Jobs and their runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from runtime.messages import Entry, Outbound
from runtime.store import codec
from runtime.store.base import Queued
from runtime.store.engines.base import Connection, Engine, Operation, T
from runtime.store.jobs import (
    CallVerdict,
    Claim,
    Job,
    JobRun,
    JobTiming,
    RefusedDelivery,
    RunOutcome,
    RunState,
    TriggerCall,
)
from runtime.store.sql import job_calls as calls
from runtime.store.sql import job_rows as rows
from runtime.store.sql.boxes import OutboxRows
from runtime.store.sql.rows import ALL
from runtime.system.clock import Clock

KEPT_SPENT = 20  # one-offs that have run, per chat
_LIVE_IN_CHAT = "session_id = ? AND maker != '' AND next_at IS NOT NULL"


class SqlJobs:
    def __init__(self, database: Engine, outbox: OutboxRows, clock: Clock) -> None:
        self._database = database
        self._outbox = outbox
        self._clock = clock
        self._watchers: list[Callable[[], None]] = []

    def watch(self, watcher: Callable[[], None]) -> None:
        self._watchers.append(watcher)

    async def change(self, operation: Operation[T]) -> T:
        # Operations keep their order, so a watcher's next query sees this operation's result.
        future = self._database.submit(operation)
        for watcher in self._watchers:
            watcher()
        return await future

    async def configure(self, jobs: Sequence[Job], *, only: bool = True) -> None:
        def configure(db: Connection) -> None:
            stored = {job.id: job for job in rows.read_jobs(db, "maker = ''")}
            for job in jobs:
                old = stored.pop(job.id, None)
                if old and (old.session_id != job.session_id or not job.task.persistent):
                    db.execute("DELETE FROM job_history WHERE job = ?", (job.id,))
                if old and old.when.trigger and not job.when.trigger:
                    calls.drop_waiting(db, job.id)
                if (new := job.following(old)) != old:
                    rows.write_job(db, new)
            for job in stored.values() if only else ():
                calls.drop_waiting(db, job.id)
                # A running job keeps its row, with no slots, until the next `configure`.
                rows.write_job(db, replace(job, when=JobTiming(job.when.zone), next_at=None))
                db.execute(f"DELETE FROM jobs WHERE id = ? AND NOT {rows.IS_RUNNING}", (job.id,))

        await self.change(configure)

    async def add(self, job: Job, most: int) -> Job | None:
        def add(db: Connection) -> Job | None:
            others = list(rows.read_jobs(db, _LIVE_IN_CHAT, job.session_id))
            for other in others:
                if job.repeats(other):
                    return other
                if job.task.snoozes and job.task.snoozes == other.task.snoozes:
                    rows.write_job(db, moved := replace(job, id=other.id))
                    return moved
            if 0 < most <= len(others):
                return None
            db.execute(
                "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE session_id = ?"
                f" AND {rows.IS_SPENT} ORDER BY since DESC LIMIT {ALL} OFFSET ?)",
                (job.session_id, KEPT_SPENT),
            )
            [(number,)] = db.execute(
                "INSERT INTO marks VALUES ('jobs:made', '1') ON CONFLICT (name)"
                " DO UPDATE SET value = CAST(marks.value AS BIGINT) + 1 RETURNING value"
            )
            rows.write_job(db, new := replace(job, id=f"#{number}"))
            return new

        return await self.change(add)

    async def update(self, job: Job, most: int, *, timing: bool) -> Job | None:
        def update(db: Connection) -> Job | None:
            if not (old := rows.read_job(db, job.id)):
                return None
            others = list(rows.read_jobs(db, _LIVE_IN_CHAT, job.session_id))
            if timing and old.next_at is None and 0 < most <= len(others):
                return None
            if job.task.prompts != old.task.prompts or not job.task.persistent:
                db.execute("DELETE FROM job_history WHERE job = ?", (job.id,))
            new = replace(old, task=job.task)
            if timing:
                new = replace(new, when=job.when, since=job.since, next_at=job.next_at)
            rows.write_job(db, new)
            return new

        return await self.change(update)

    async def get(self, job_id: str) -> Job | None:
        return await self._database.submit(lambda db: rows.read_job(db, job_id))

    async def all(self, session_id: str | None = None) -> list[Job]:
        where, values = ("session_id = ?", [session_id]) if session_id else ("true", [])
        query = f"{where} ORDER BY length(id), id"
        return await self._database.submit(lambda db: list(rows.read_jobs(db, query, *values)))

    async def pause(self, job_id: str, notices: Sequence[Outbound] = ()) -> None:
        change = "UPDATE jobs SET paused = 1 WHERE id = ? AND paused = 0"
        await self._outbox.write(
            lambda db: notices if db.execute(change, [job_id]).rowcount else ()
        )

    async def resume(self, job_id: str, not_before: float | None) -> None:
        change = (
            "UPDATE jobs SET paused = 0, failures = 0,"
            " next_at = CASE WHEN next_at < ? THEN ? ELSE next_at END WHERE id = ? AND paused = 1"
        )
        await self._execute(change, not_before, not_before, job_id)

    async def delete(self, job_id: str) -> None:
        await self._execute("DELETE FROM jobs WHERE id = ?", job_id)

    async def due(self, now: float, mine: Callable[[Job], bool]) -> tuple[list[Job], float | None]:
        def due(db: Connection) -> tuple[list[Job], float | None]:
            in_order = "AND paused = 0 ORDER BY next_at"
            come = list(filter(mine, rows.read_jobs(db, f"next_at <= ? {in_order}", now)))
            later = filter(mine, rows.read_jobs(db, f"next_at > ? {in_order}", now))
            return come, next((job.next_at for job in later), None)

        return await self._database.submit(due)

    async def claim(self, claim: Claim) -> JobRun | None:
        job, now = claim.job, self._clock.now()

        def take(db: Connection) -> JobRun | None:
            if rows.read_job(db, job.id) != job:
                return None
            db.execute("UPDATE jobs SET next_at = ? WHERE id = ?", (claim.next_at, job.id))
            for slot in claim.missed:
                rows.add_run(db, job.id, slot, RunState.MISSED, now)
            if claim.slot is None:
                return None
            if rows.is_running(db, job.id):
                rows.add_run(db, job.id, claim.slot, RunState.SKIPPED, now)
                return None
            return rows.add_run(db, job.id, claim.slot, RunState.RUNNING, now)

        return await self._database.submit(take)

    async def begin(self, job_id: str) -> JobRun | None:
        now = self._clock.now()

        def begin(db: Connection) -> JobRun | None:
            free = rows.read_job(db, job_id) and not rows.is_running(db, job_id)
            return rows.add_run(db, job_id, None, RunState.RUNNING, now) if free else None

        return await self._database.submit(begin)

    async def add_call(self, call: TriggerCall, per_minute: int) -> CallVerdict:
        now = self._clock.now()
        return await self.change(lambda db: calls.add_call(db, call, per_minute, now))

    async def take_calls(self, mine: Callable[[Job], bool]) -> list[tuple[Job, JobRun]]:
        now = self._clock.now()
        return await self._database.submit(lambda db: calls.take_calls(db, mine, now))

    async def call_of(self, run_id: int) -> TriggerCall | None:
        return await self._database.submit(lambda db: calls.call_of(db, run_id))

    async def waiting_calls(self) -> dict[str, int]:
        return await self._database.submit(calls.count_waiting)

    async def cut_off(self, mine: Callable[[Job], bool]) -> list[tuple[Job, JobRun]]:
        def cut_off(db: Connection) -> list[tuple[Job, JobRun]]:
            left = []
            for run in rows.read_runs(db, "state = 'running'"):
                if (job := rows.read_job(db, run.job)) and mine(job):
                    left.append((job, replace(run, restarts=run.restarts + 1)))
                    db.execute("UPDATE job_runs SET restarts = restarts + 1 WHERE id = ?", [run.id])
            return left

        return await self._database.submit(cut_off)

    async def note_tools(self, run_id: int) -> bool:
        change = "UPDATE job_runs SET used_tools = 1 WHERE id = ? RETURNING id"
        return bool(await self._database.rows(change, run_id))

    async def finish(self, run_id: int, outcome: RunOutcome) -> JobRun | None:
        now = self._clock.now()
        posts = [outcome.post, *outcome.notices] if outcome.post else outcome.notices
        ended: list[JobRun] = []

        def link(db: Connection, queued: list[Queued]) -> None:
            if queued and outcome.post:
                db.execute("UPDATE job_runs SET outbox_id = ? WHERE id = ?", (queued[0].id, run_id))
            calls.erase_payload(db, run_id)
            ended[:] = rows.read_runs(db, "id = ?", run_id)

        await self._outbox.write(
            lambda db: posts if rows.end_run(db, run_id, outcome, now) else (), link
        )
        return next(iter(ended), None)

    async def runs(self, newest: int) -> list[JobRun]:
        where = (
            "id IN (SELECT id FROM (SELECT id, row_number()"
            " OVER (PARTITION BY job ORDER BY id DESC) AS place FROM job_runs) AS runs"
            " WHERE place <= ?)"
        )
        return await self._database.submit(lambda db: rows.read_runs(db, where, newest))

    async def runs_in(self, session_id: str) -> list[tuple[Job, JobRun]]:
        def runs_in(db: Connection) -> list[tuple[Job, JobRun]]:
            posted = [
                (job, run)
                for job in list(rows.read_jobs(db, "session_id = ? AND maker != ''", session_id))
                for run in rows.read_runs(db, "job = ? AND outbox_id IS NOT NULL", job.id)
            ]
            return sorted(posted, key=lambda pair: (pair[1].ended, pair[1].id), reverse=True)

        return await self._database.submit(runs_in)

    async def does_more_than_remind(self, job_id: str) -> bool:
        query = "SELECT 1 FROM job_runs WHERE job = ? AND (used_tools = 1 OR state = 'silent')"
        return bool(await self._database.rows(query, job_id))

    async def history(self, job_id: str) -> list[Entry]:
        query = f"SELECT {codec.ENTRY_COLUMNS} FROM job_history WHERE job = ? ORDER BY place"
        found = await self._database.rows(query, job_id)
        return [codec.entry_from_row(row) for row in found]

    async def refusals(self) -> list[RefusedDelivery]:
        def refusals(db: Connection) -> list[RefusedDelivery]:
            found = []
            query = "SELECT id, job, refused FROM job_runs WHERE unsettled = 1 ORDER BY id"
            for run_id, job_id, reason in db.execute(query):
                posted = rows.read_runs(db, "job = ? AND id <= ? AND outbox_id > 0", job_id, run_id)
                streak = list(takewhile(lambda run: run.delivery == "refused", posted))
                if job := rows.read_job(db, job_id):
                    found.append(RefusedDelivery(job, run_id, reason, len(streak)))
            return found

        return await self._database.submit(refusals)

    async def settle(
        self, refusal: RefusedDelivery, notices: Sequence[Outbound], pause: bool
    ) -> None:
        def settle(db: Connection) -> Sequence[Outbound]:
            db.execute("UPDATE job_runs SET unsettled = 0 WHERE id = ?", (refusal.run,))
            db.execute("UPDATE jobs SET paused = paused | ? WHERE id = ?", (pause, refusal.job.id))
            return notices

        await self._outbox.write(settle)

    async def _execute(self, statement: str, *values: object) -> None:
        await self.change(lambda db: db.execute(statement, values).fetchall())
