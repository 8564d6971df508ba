"""Opening, migrating and writing SQLite files that several processes share."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import apsw

from runar_sync.errors import SyncError
from runar_sync.migrations import migration_files, read_migration

APPLICATION_ID = 0x52554E52  # "RUNR"
BUSY_TIMEOUT_S = 60.0
_BUSY_STEP_S = 0.001
_MAX_VARIABLES = 32_766


def connect(
    path: str, *, durable: bool = True, cache_mb: int = 12, busy_timeout_s: float = BUSY_TIMEOUT_S
) -> apsw.Connection:
    """Creates the file, readable by its owner alone, if need be. Another program's file is left untouched."""
    create_private(path)
    db = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)
    try:
        wait_when_busy(db, busy_timeout_s)
        _claim(db, path, time.monotonic() + busy_timeout_s)
        db.execute(
            f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}; PRAGMA temp_store = MEMORY;"
            f"PRAGMA cache_size = -{cache_mb}000; PRAGMA journal_size_limit = 67108864"
        ).fetchall()
    except BaseException:
        db.close()
        raise
    return db


def create_private(path: str) -> None:
    # Never opens a file that exists: closing it would drop this process's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


def wait_when_busy(db: apsw.Connection, timeout_s: float) -> None:
    """SQLite's own handler backs off to 100 ms, and so misses the gaps between a bulk writer's pages."""

    def wait(tries: int) -> bool:
        if tries * _BUSY_STEP_S >= timeout_s:
            return False
        time.sleep(_BUSY_STEP_S)
        return True

    db.set_busy_handler(wait)


def _claim(db: apsw.Connection, path: str, deadline: float) -> None:
    while True:
        try:
            owner, used = db.execute(
                "SELECT application_id, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_application_id"
            ).get
            if used and owner != APPLICATION_ID:
                raise SyncError(f"{path} is another program's database; move it away, or use another folder.")
            db.execute("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL").fetchall()
            return
        except apsw.BusyError:
            # Switching to WAL does not call the busy handler when two processes try at once.
            if time.monotonic() > deadline:
                raise
            time.sleep(_BUSY_STEP_S)


@contextmanager
def transaction(db: apsw.Connection, mode: str = "IMMEDIATE") -> Iterator[None]:
    """Takes the write lock first, so that a read inside it can never be overtaken."""
    db.execute(f"BEGIN {mode}")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


def migrate(db: apsw.Connection, component: str) -> None:
    """Runs the files of `schema/<component>` that this database has not run."""
    files = migration_files(component)
    if _format(db, component) == len(files):
        return
    with transaction(db):
        done = _format(db, component)
        if done > len(files):
            raise SyncError(f"{db.filename} was written by a newer version of Runar; update, then try again.")
        db.execute(
            f"PRAGMA application_id = {APPLICATION_ID};"
            "CREATE TABLE IF NOT EXISTS formats (component TEXT PRIMARY KEY, format INTEGER NOT NULL)"
        )
        for path in files[done:]:
            db.execute(read_migration(path)).fetchall()
        db.execute("INSERT OR REPLACE INTO formats VALUES (?, ?)", (component, len(files)))


def _format(db: apsw.Connection, component: str) -> int:
    if not db.execute("SELECT 1 FROM main.sqlite_schema WHERE name = 'formats'").get:
        return 0
    return db.execute("SELECT format FROM main.formats WHERE component = ?", (component,)).get or 0


def execute_values(
    db: apsw.Connection, statement: str, rows: Sequence[Sequence[Any]], *, rows_a_statement: int = 250
) -> None:
    """Runs `statement` with `{values}` standing for many rows at once.

    Unlike `executemany`, it does not retake the GIL for each row, so other threads run beside it.
    """
    if not rows:
        return
    width = len(rows[0])
    step = min(rows_a_statement, _MAX_VARIABLES // width)
    slot = f"({','.join('?' * width)})"
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]
        sql = statement.replace("{values}", ",".join([slot] * len(chunk)))
        db.execute(sql, list(chain.from_iterable(chunk)), can_cache=len(chunk) in (1, rows_a_statement))


def rewrite_file(db: apsw.Connection) -> bool:
    """Leaves no deleted byte in the file or its WAL. False if a reader kept the WAL from being emptied."""
    db.execute("PRAGMA temp_store = FILE; VACUUM main; PRAGMA temp_store = MEMORY")
    return not db.execute("PRAGMA main.wal_checkpoint(TRUNCATE)").get[0]
