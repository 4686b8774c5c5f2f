"""The schema, as numbered steps. A released step is never edited: add one.

They are in SQLite's spelling, which `engines.postgres_schema` translates.
"""

import sqlite3

from runtime.errors import StartError

APPLICATION_ID = 0x4C544852  # "LTHR"

_1_FIRST_TABLES = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    """CREATE TABLE inbox (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        session_id TEXT NOT NULL,
        sender TEXT NOT NULL,
        speaker TEXT NOT NULL,
        text TEXT NOT NULL,
        at REAL NOT NULL,
        addressed INTEGER NOT NULL,
        in_group INTEGER NOT NULL,
        details TEXT NOT NULL,
        crashes INTEGER NOT NULL DEFAULT 0,
        done INTEGER NOT NULL DEFAULT 0 -- 1: answered, 2: set aside
    )""",
    "CREATE INDEX inbox_unfinished ON inbox (id) WHERE NOT done",
    "CREATE INDEX inbox_by_session ON inbox (session_id)",
    """CREATE TABLE transcript (
        session_id TEXT NOT NULL,
        id INTEGER NOT NULL,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        source TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        text TEXT NOT NULL,
        details TEXT NOT NULL,
        PRIMARY KEY (session_id, id)
    )""",
    """CREATE TRIGGER transcript_is_append_only BEFORE UPDATE ON transcript
        BEGIN SELECT RAISE(ABORT, 'the transcript is append-only'); END""",
    "CREATE TABLE views (session_id TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE sessions (session_id TEXT PRIMARY KEY, state TEXT NOT NULL)",
    """CREATE TABLE checkpoints (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        name TEXT NOT NULL,
        at REAL NOT NULL,
        last_id INTEGER NOT NULL,
        cause TEXT NOT NULL,
        record TEXT NOT NULL
    )""",
    "CREATE INDEX checkpoints_by_session ON checkpoints (session_id, id)",
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        trace_id TEXT NOT NULL,
        type TEXT NOT NULL,
        data TEXT NOT NULL
    )""",
    "CREATE INDEX events_by_session ON events (session_id, id)",
    # Sent rows are deleted, and an id is part of Discord's nonce, so an id must not be reused.
    """CREATE TABLE outbox (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id TEXT NOT NULL,
        at REAL NOT NULL,
        text TEXT NOT NULL,
        silent INTEGER NOT NULL,
        file_name TEXT,
        file BLOB,
        pieces_sent INTEGER NOT NULL DEFAULT 0,
        refused TEXT
    )""",
    """CREATE TABLE indexed_chats (
        id INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL UNIQUE,
        salt BLOB NOT NULL,
        through INTEGER NOT NULL DEFAULT 0,
        entries INTEGER NOT NULL DEFAULT 0,
        length INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE postings (
        chat INTEGER NOT NULL,
        shelf INTEGER NOT NULL,
        term INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, shelf, term, first_id)
    ) WITHOUT ROWID""",
    """CREATE TABLE usage (
        day TEXT NOT NULL,
        session_id TEXT NOT NULL,
        person TEXT NOT NULL,
        purpose TEXT NOT NULL,
        provider TEXT NOT NULL,
        calls INTEGER NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cache_read_tokens INTEGER NOT NULL,
        cache_write_tokens INTEGER NOT NULL,
        cost REAL NOT NULL,
        cache_misses INTEGER NOT NULL,
        cache_miss_tokens INTEGER NOT NULL,
        PRIMARY KEY (day, session_id, person, purpose, provider)
    ) WITHOUT ROWID""",
    # Sums of `usage`, so that checking a cap costs the same however many chats there are.
    """CREATE TABLE spend (
        day TEXT NOT NULL,
        account TEXT NOT NULL,
        tokens INTEGER NOT NULL,
        cost REAL NOT NULL,
        PRIMARY KEY (day, account)
    ) WITHOUT ROWID""",
    "CREATE TABLE marks (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE health (id INTEGER PRIMARY KEY, checks INTEGER NOT NULL)",
    "INSERT INTO health VALUES (1, 0)",
)

_2_JOBS_AND_PAIRING = (
    "ALTER TABLE outbox ADD COLUMN details TEXT NOT NULL DEFAULT '{}'",
    """CREATE TABLE pairings (
        person TEXT PRIMARY KEY,
        name TEXT NOT NULL,
        session_id TEXT NOT NULL,
        code TEXT NOT NULL,
        asked_at REAL NOT NULL,
        approved_at REAL
    ) WITHOUT ROWID""",
    """CREATE TABLE jobs (
        id TEXT PRIMARY KEY,
        session_id TEXT NOT NULL,
        maker TEXT NOT NULL,
        schedule TEXT NOT NULL,
        task TEXT NOT NULL,
        since REAL NOT NULL,
        next_at REAL,
        paused INTEGER NOT NULL,
        failures INTEGER NOT NULL
    )""",
    "CREATE INDEX jobs_by_slot ON jobs (next_at) WHERE NOT paused",
    "CREATE INDEX jobs_by_session ON jobs (session_id)",
    # Ids are never reused: a deleted job's run may still be going, and must not end another run.
    """CREATE TABLE job_runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        job TEXT NOT NULL,
        slot REAL,
        started REAL NOT NULL,
        ended REAL,
        state TEXT NOT NULL,
        text TEXT NOT NULL DEFAULT '',
        used_tools INTEGER NOT NULL DEFAULT 0,
        restarts INTEGER NOT NULL DEFAULT 0,
        outbox_id INTEGER,
        refused TEXT,
        unsettled INTEGER NOT NULL DEFAULT 0 -- refused, and the admins have yet to hear of it
    )""",
    "CREATE INDEX job_runs_by_job ON job_runs (job, id)",
    "CREATE INDEX job_runs_by_post ON job_runs (outbox_id) WHERE outbox_id IS NOT NULL",
    "CREATE INDEX job_runs_running ON job_runs (id) WHERE state = 'running'",
    "CREATE INDEX job_runs_unsettled ON job_runs (id) WHERE unsettled",
    """CREATE TABLE job_history (
        place INTEGER PRIMARY KEY,
        job TEXT NOT NULL,
        id INTEGER NOT NULL,
        kind TEXT NOT NULL,
        at REAL NOT NULL,
        source TEXT NOT NULL,
        trace_id TEXT NOT NULL,
        text TEXT NOT NULL,
        details TEXT NOT NULL
    )""",
    "CREATE INDEX job_history_by_job ON job_history (job)",
    """CREATE TRIGGER a_job_takes_its_past_along AFTER DELETE ON jobs BEGIN
        DELETE FROM job_runs WHERE job = old.id;
        DELETE FROM job_history WHERE job = old.id;
    END""",
)

_3_MEMORY_AND_REMINDERS = (
    # SQLite uses a partial index only for its very condition, and PostgreSQL has no NOT on numbers.
    "DROP INDEX inbox_unfinished",
    "CREATE INDEX inbox_unfinished ON inbox (id) WHERE done = 0",
    # Nearly all rows are answered ones, which /forget need not read.
    "DROP INDEX inbox_by_session",
    "CREATE INDEX inbox_unanswered ON inbox (session_id) WHERE done != 1",
    "DROP INDEX jobs_by_slot",
    "CREATE INDEX jobs_by_slot ON jobs (next_at) WHERE paused = 0",
    "DROP INDEX job_runs_unsettled",
    "CREATE INDEX job_runs_unsettled ON job_runs (id) WHERE unsettled = 1",
    # Calls whose price is unknown. Until this step, they were stored with a cost of 0.
    "ALTER TABLE usage ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE spend ADD COLUMN unpriced_calls INTEGER NOT NULL DEFAULT 0",
    "UPDATE usage SET unpriced_calls = calls WHERE cost = 0 AND input_tokens > 0",
    """UPDATE spend SET unpriced_calls = sums.calls FROM (
        SELECT day, account, sum(unpriced_calls) AS calls FROM (
            SELECT day, 'person ' || person AS account, unpriced_calls FROM usage
            UNION ALL SELECT day, 'chat ' || session_id, unpriced_calls FROM usage
            UNION ALL SELECT day, 'everyone', unpriced_calls FROM usage
        ) AS charges GROUP BY day, account
    ) AS sums WHERE spend.day = sums.day AND spend.account = sums.account""",
    # The embedding model that made a chat's vectors, and the last entry that has them.
    "ALTER TABLE indexed_chats ADD COLUMN model TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE indexed_chats ADD COLUMN embedded INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE vectors (
        chat INTEGER NOT NULL,
        entry INTEGER NOT NULL,
        passage INTEGER NOT NULL,
        signs BLOB NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, entry, passage)
    )""",
    "CREATE INDEX vectors_signs ON vectors (chat, entry, passage, signs)",
    # The calls of the jobs' triggers. `run` is NULL while one waits.
    """CREATE TABLE job_calls (
        id INTEGER PRIMARY KEY,
        job TEXT NOT NULL,
        key TEXT NOT NULL,
        at REAL NOT NULL,
        event TEXT NOT NULL,
        run INTEGER,
        payload TEXT NOT NULL
    )""",
    "CREATE INDEX job_calls_by_time ON job_calls (job, at)",
    "CREATE INDEX job_calls_by_key ON job_calls (job, key)",
    "CREATE INDEX job_calls_by_run ON job_calls (run, job)",
    """CREATE TRIGGER a_job_takes_its_calls_along AFTER DELETE ON jobs BEGIN
        DELETE FROM job_calls WHERE job = old.id;
    END""",
    # Imports under way, or cut off. The transcript's rows above `after_id` do not count yet.
    """CREATE TABLE imports (
        session_id TEXT PRIMARY KEY,
        token TEXT NOT NULL,
        after_id INTEGER NOT NULL,
        at REAL NOT NULL
    ) WITHOUT ROWID""",
    # Each finished import into a chat's past.
    """CREATE TABLE pasts (
        session_id TEXT NOT NULL,
        first_id INTEGER NOT NULL,
        last_id INTEGER NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session_id, first_id)
    ) WITHOUT ROWID""",
    """CREATE TABLE speakers (
        session_id TEXT NOT NULL,
        person TEXT NOT NULL,
        name TEXT NOT NULL,
        entry INTEGER NOT NULL,
        at REAL NOT NULL,
        PRIMARY KEY (session_id, person)
    ) WITHOUT ROWID""",
    # Work that is done in steps, in the background. The tasks are those of `sql.chores.Task`.
    """CREATE TABLE chores (
        task INTEGER NOT NULL,
        session_id TEXT NOT NULL,
        through INTEGER NOT NULL,
        reached INTEGER NOT NULL,
        PRIMARY KEY (task, session_id, through)
    ) WITHOUT ROWID""",
    "INSERT INTO chores SELECT 7, session_id, 0, 0 FROM sessions",
    "INSERT INTO chores SELECT 8, session_id, through, 0 FROM indexed_chats",
    # What /forget me has yet to change: an entry's new row as JSON, or '' to delete it.
    """CREATE TABLE rewrites (
        session_id TEXT NOT NULL,
        id INTEGER NOT NULL,
        entry TEXT NOT NULL,
        PRIMARY KEY (session_id, id)
    )""",
    # These two take the place of `postings`.
    """CREATE TABLE segments (
        chat INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        last_id INTEGER NOT NULL,
        size INTEGER NOT NULL,
        lengths BLOB NOT NULL,
        directory BLOB NOT NULL,
        PRIMARY KEY (chat, first_id)
    )""",
    """CREATE TABLE blocks (
        chat INTEGER NOT NULL,
        first_id INTEGER NOT NULL,
        number INTEGER NOT NULL,
        packed BLOB NOT NULL,
        PRIMARY KEY (chat, first_id, number)
    )""",
)

MIGRATIONS = (_1_FIRST_TABLES, _2_JOBS_AND_PAIRING, _3_MEMORY_AND_REMINDERS)


def missing_steps(version: int, name: str) -> tuple[tuple[str, ...], ...]:
    """Raises `StartError` if the database is of a newer Longthread."""
    if version > len(MIGRATIONS):
        raise StartError(
            f"Upgrade Longthread: {name} has schema version {version}, "
            f"and this Longthread knows {len(MIGRATIONS)}."
        )
    return MIGRATIONS[version:]


def migrate(db: sqlite3.Connection, name: str) -> None:
    """Apply the steps that the database lacks. The caller holds a transaction."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    for number, statements in enumerate(missing_steps(version, name), version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")
