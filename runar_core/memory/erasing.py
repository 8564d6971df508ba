"""Erasure that cannot be undone: purging an entry, scrubbing a secret, and retracting from a team."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from runar_core.errors import RunarError
from runar_core.memory.cleaning import encoded
from runar_core.memory.memory import Memory
from runar_core.memory.records import ENTRIES, SESSIONS
from runar_core.memory.scopes import scope_of
from runar_core.memory.stored import Stored
from runar_core.scanning.redaction import may_need_redaction, redact
from runar_sync.row import DISMISSAL, PAST, Row

MIN_MATCH = 4
_MARK = "[REDACTED]"
_PAGE_ROWS = 500

Key = tuple[str, str, str]


def purge(memory: Memory, entries: Sequence[Stored]) -> None:
    with memory.replica.write() as write:
        for stored in entries:
            write.save(ENTRIES, stored.row.scope, stored.id, None, purge=True)
    _wipe(memory)


def scrub(memory: Memory, match: str | None = None, *, dry_run: bool = False) -> list[Key]:
    """Redacts known secret forms, or `match`, in every row. Returns the rows whose history is then erased.

    It works on the JSON itself, so it also reaches the fields and tables of a newer version.
    """
    if match is not None and len(match) < MIN_MATCH:
        raise RunarError(f"The text to scrub has under {MIN_MATCH} characters; give the whole secret.")
    encoded(match or "")
    spellings = list(dict.fromkeys((match, match.replace("\n", "\r\n")))) if match else []

    def change(text: str) -> str:
        for spelling in spellings:
            text = text.replace(spelling, _MARK)
        return text if match or not may_need_redaction(text.encode()) else redact(text)

    def cleaned(body: str | None) -> str | None:
        fields = msgspec.json.decode(body or "null")
        result = _map_texts(fields, change)
        return body if result == fields else msgspec.json.encode(result).decode()

    tainted: dict[Key, None] = {}
    for row in memory.replica.scan():
        if cleaned(row.body) != row.body:
            tainted[row.scope, row.owner_table or row.table, row.owner_id or row.id] = None
    keys = list(tainted)
    for start in range(0, 0 if dry_run else len(keys), _PAGE_ROWS):
        with memory.replica.write() as write:
            for key in keys[start : start + _PAGE_ROWS]:
                current = memory.replica.at(key)
                write.save_body(key, cleaned(current.body) if current else None, purge=True)
    _wipe(memory)
    return keys


def retract(memory: Memory, project: str) -> int:
    """Moves this person's entries and sessions, history and all, to the private side. Returns their number."""
    replica, private = memory.replica, scope_of(project, private=True)
    author = redact(memory.author)
    own = [
        row.key
        for table in (ENTRIES, SESSIONS)
        for row in replica.scan(table.name)
        if row.scope == project and table.decode(row.body).author == author
    ]
    for start in range(0, len(own), _PAGE_ROWS):
        with replica.write() as write:
            for row in filter(None, map(replica.at, own[start : start + _PAGE_ROWS])):
                moved = row._replace(scope=private)
                if not write.add([moved]):
                    write.save_body(moved.key, row.body)
                floor = max(row.purged, (replica.at(moved.key) or moved).purged)
                kept: list[Row] = replica.owned_by(row, PAST) + replica.owned_by(row, DISMISSAL)
                write.add([old._replace(scope=private, purged=floor) for old in kept])
                write.save_body(row.key, None, purge=True)
    _wipe(memory)
    return len(own)


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Dates are left alone: they are nobody's text, and must stay dates."""
    if isinstance(value, dict):
        return {key: item if key.endswith("At") else _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _wipe(memory: Memory) -> None:
    memory.replica.wipe_erased()
    memory.index.catch_up()
