"""The index that follows the replica's commits.

It is a file of its own, so that it can be filled while rows are still arriving, and thrown away at any time.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import apsw
from msgspec.json import encode

from runar_core.home import Home
from runar_core.memory.dates import sort_key
from runar_core.memory.records import EDGES, ENTRIES, SESSIONS, Entry
from runar_core.search.terms import spelled
from runar_sync import sqlite
from runar_sync.errors import BadRow

_PAGE_BYTES = 8_000_000
_TABLES = ("entries", "edges", "sessions")

# One value for each commit: fetching row by row would hand the GIL back and forth with the thread that pulls.
_CHANGES = """
    SELECT change, token, (
        SELECT group_concat(concat_ws(char(31), rid, tbl, scope, coalesce(body, '')), char(30))
        FROM replica.rows WHERE rows.change = commits.change AND tbl IN ('entry', 'edge', 'session'))
    FROM replica.commits WHERE change > ? AND change <= ? ORDER BY change
"""


@dataclass
class _Page:
    rids: list[int] = field(default_factory=list)
    words: list[tuple[int, str, str, str]] = field(default_factory=list)
    tables: dict[str, list[tuple[Any, ...]]] = field(default_factory=lambda: {name: [] for name in _TABLES})

    def add(self, changes: str) -> None:
        for change in changes.split("\x1e"):
            number, table, scope, body = change.split("\x1f")
            self.rids.append(rid := int(number))
            # A tombstone, or a row that does not decode, only leaves the index.
            try:
                if table == "entry":
                    self._add_entry(rid, scope, ENTRIES.decode(body))
                elif table == "edge":
                    edge = EDGES.decode(body)
                    self.tables["edges"].append((rid, scope, edge.from_id, edge.to_id, edge.edge_type))
                else:
                    self.tables["sessions"].append((rid, scope, sort_key(SESSIONS.decode(body).started_at)))
            except BadRow:
                continue

    def _add_entry(self, rid: int, scope: str, entry: Entry) -> None:
        tags = encode(entry.tags).decode().casefold() if entry.tags else None
        paths = encode(entry.paths).decode() if entry.paths else None
        facts = (entry.confidence, entry.verified, entry.forgotten, entry.topic_key, tags, paths, None)
        self.tables["entries"].append(
            (rid, scope, entry.type, entry.author.casefold(), sort_key(entry.updated_at), *facts)
        )
        if not entry.forgotten:
            labels = " ".join((*entry.tags, *entry.paths, entry.topic_key or "", entry.reason or ""))
            self.words.append((rid, spelled(entry.title), spelled(entry.content), spelled(labels)))


class Index:
    """One connection, with the replica attached read-only as `replica`. The replica must exist."""

    def __init__(self, home: Home, busy_timeout_s: float = sqlite.BUSY_TIMEOUT_S) -> None:
        self._busy_timeout_s = busy_timeout_s
        self.db = sqlite.connect(home.index_file, durable=False, busy_timeout_s=busy_timeout_s)
        try:
            sqlite.migrate(self.db, "index")
            path = home.replica_file.replace(os.sep, "/").replace("%", "%25").replace("?", "%3f").replace("#", "%23")
            self.db.execute("ATTACH ? AS replica", (f"file:{path}?mode=ro",))
        except BaseException:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def catch_up(self) -> None:
        """Afterwards it covers every commit made before the call."""
        head = self._head()
        while self._is_behind(head):
            with sqlite.transaction(self.db):
                self._follow(head := min(head, self._head()))
        self._wipe_erased()

    def catch_up_if_quick(self) -> None:
        """For a save, which must not wait behind a bulk load."""
        query = "SELECT 1 FROM replica.rows WHERE change > (SELECT change FROM position) LIMIT 1 OFFSET 200"
        if self.db.execute(query).get:
            return
        sqlite.wait_when_busy(self.db, 0.01)
        try:
            with suppress(apsw.BusyError):
                self.catch_up()
        finally:
            sqlite.wait_when_busy(self.db, self._busy_timeout_s)

    def _head(self) -> int:
        return int(self.db.execute("SELECT coalesce(max(change), 0) FROM replica.commits").get)

    def _position(self) -> int | None:
        """None if the replica is no longer the one that was followed: it was restored, or replaced."""
        query = """SELECT change FROM position
            WHERE token IS (SELECT token FROM replica.commits WHERE commits.change = position.change)"""
        position: int | None = self.db.execute(query).get
        return position

    def _is_behind(self, head: int) -> bool:
        position = self._position()
        return position is None or position < head

    def _follow(self, head: int) -> None:
        position = self._position()
        if position is None:
            self.db.execute("".join(f"DELETE FROM {table};" for table in _TABLES))
            self.db.execute("INSERT INTO words (words) VALUES ('delete-all')")
            self.db.execute("UPDATE position SET change = 0, token = NULL, erasures = -1")
        page, size, reached = _Page(), 0, None
        cursor = self.db.execute(_CHANGES, (position or 0, head))
        for change, token, changes in cursor:
            reached = change, token
            if changes:
                page.add(changes)
                if (size := size + len(changes)) > _PAGE_BYTES:
                    break
        cursor.close()
        if reached:
            self._write(page)
            self.db.execute("UPDATE position SET change = ?, token = ?", reached)

    def _write(self, page: _Page) -> None:
        for table in _TABLES:
            newest = self.db.execute(f"SELECT coalesce(max(rid), 0) FROM {table}").get
            if known := [rid for rid in page.rids if rid <= newest]:
                rids = (encode(known).decode(),)
                self.db.execute(f"DELETE FROM {table} WHERE rid IN (SELECT value FROM json_each(?))", rids)
                if table == "entries" and self.db.changes():
                    self.db.execute("DELETE FROM words WHERE rowid IN (SELECT value FROM json_each(?))", rids)
            sqlite.execute_values(self.db, f"INSERT INTO {table} VALUES {{values}}", page.tables[table])
        # FTS5 writes a segment at the end of each statement, and whenever a rowid goes down.
        statement = "INSERT INTO words (rowid, title, content, labels) VALUES {values}"
        sqlite.execute_values(self.db, statement, sorted(page.words), rows_a_statement=len(page.words) + 1)

    def _wipe_erased(self) -> None:
        """A deleted note's words stay in their segment until it is merged, and then in free pages."""
        query = """SELECT state.erasures FROM replica.state, position WHERE state.erasures != position.erasures
            AND position.change = (SELECT coalesce(max(change), 0) FROM replica.commits)"""
        erasures = self.db.execute(query).get
        if erasures is not None:
            self.db.execute("INSERT INTO words (words) VALUES ('optimize')")
            if sqlite.rewrite_file(self.db):
                self.db.execute("UPDATE position SET erasures = ?", (erasures,))


@contextmanager
def following(home: Home) -> Iterator[Callable[[], None]]:
    """Indexes in another thread while the caller writes. It yields what to call after each commit."""
    committed = threading.Event()
    finished = False
    failures: list[Exception] = []

    def follow() -> None:
        index = None
        try:
            index = Index(home)
            while committed.wait():
                committed.clear()
                last = finished
                index.catch_up()
                if last:
                    return
        except Exception as error:
            failures.append(error)
        finally:
            if index:
                index.close()

    thread = threading.Thread(target=follow, name="index", daemon=True)
    thread.start()
    try:
        yield committed.set
    finally:
        finished = True
        committed.set()
        thread.join()
    if failures:
        raise failures[0]
