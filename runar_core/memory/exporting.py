"""Writing everything out as JSON Lines."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from runar_core.memory import dates
from runar_core.memory.cleaning import one_of
from runar_core.memory.memory import Memory
from runar_core.memory.projects import scopes_read
from runar_core.memory.records import ALIASES, EDGES, ENTRIES, EVENTS, POLICIES, SESSIONS, TYPES
from runar_core.memory.scopes import is_private, project_of
from runar_core.memory.stored import Stored, exported, version_name
from runar_sync.row import DISMISSAL, PAST, Row
from runar_sync.sqlite import transaction


def export(
    memory: Memory, *, project: str | None = None, type: str | None = None, limit: int | None = None
) -> Iterator[dict[str, Any]]:
    """From one snapshot, in the order of ids, so that equal replicas export equal files.

    With a type or a limit, only entries.
    """
    type = type and one_of("type", type, TYPES)
    scopes = scopes_read(memory, memory.project(project), with_global=False) if project else None

    def rows(table: str) -> Iterator[Row]:
        return (row for row in memory.replica.scan(table) if scopes is None or row.scope in scopes)

    with transaction(memory.replica.db, "DEFERRED"):
        entries = (stored for stored in map(Stored.of, rows(ENTRIES.name)) if type in (None, stored.entry.type))
        for stored in islice(entries, limit):
            yield {"kind": "entry", "data": stored.exported()}
        if type or limit:
            return
        for table in EDGES, SESSIONS, ALIASES, POLICIES:
            for row in rows(table.name):
                yield {"kind": table.name, "data": exported(row, table.decode(row.body))}
        for row in rows(EVENTS.name):
            event = EVENTS.decode(row.body)
            place = {
                "id": row.id,
                "entryId": row.owner_id,
                "projectId": project_of(row.scope),
                "private": is_private(row.scope),
            }
            yield {
                "kind": "event",
                "data": place | {"event": event.kind, "author": event.by, "createdAt": dates.from_us(row.stamp)},
            }
        dismissed = {row.nonce for row in rows(DISMISSAL)}
        for row in rows(PAST):
            if row.owner_table == ENTRIES.name:
                facts = {"version": version_name(row.nonce), "dismissed": row.nonce in dismissed}
                yield {"kind": "version", "data": Stored.of(row).exported() | facts}
