"""What is waiting to be sent: reading batches, settling them, and parking."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.json import encode

from runar_sync.doorbell import ring
from runar_sync.replica import Replica
from runar_sync.row import COLUMNS, Row
from runar_sync.sqlite import transaction

_FIRST_BATCH_ROWS = 500
_ROW_COLUMNS = ", ".join(f"rows.{column}" for column in COLUMNS.split(", "))


class Batch(NamedTuple):
    """Rows of one scope, each with its place in the replica and the nonce that the store last had."""

    scope: str
    rows: list[Row]
    rids: list[int]
    bases: list[int | None]

    def part(self, span: slice) -> "Batch":
        return Batch(self.scope, self.rows[span], self.rids[span], self.bases[span])


class Backlog(NamedTuple):
    rows: int
    items: int
    """A row and the rows that it owns count once."""
    oldest_us: int | None


class Parked(NamedTuple):
    scope: str
    table: str
    id: str
    reason: str


def batches(replica: Replica, scope: str, max_rows: int, max_bytes: int, total: int) -> Iterator[Batch]:
    """One pass over the scope's outbox, of at most `total` rows. No read stays open between batches."""
    query = f"""
        SELECT {_ROW_COLUMNS}, rid, base FROM outbox CROSS JOIN rows USING (rid)
        WHERE outbox.scope = ? AND rid > ? AND parked IS NULL ORDER BY outbox.rid LIMIT ?
    """
    after = 0
    # A small first batch gives the store work while the second is being read.
    limit = min(max_rows, total, _FIRST_BATCH_ROWS)
    while limit > 0:
        batch = Batch(scope, [], [], [])
        size = 0
        cursor = replica.db.execute(query, (scope, after, limit))
        for record in cursor:
            row = Row._make(record[:-2])
            batch.rows.append(row)
            batch.rids.append(record[-2])
            batch.bases.append(record[-1])
            size += len(row.body or "") + len(row.vector or b"")
            if size >= max_bytes:
                break
        cursor.close()
        if batch.rows:
            yield batch
        if len(batch.rows) < limit and size < max_bytes:
            return
        total -= len(batch.rows)
        after, limit = batch.rids[-1], min(max_rows, total, limit * 3)


def settle(replica: Replica, scope: str, sent: dict[int, int]) -> None:
    """`sent` gives the nonce that the store now has for each rid. A row edited meanwhile stays, on that base."""
    values = (scope, encode(sent).decode())
    replica.db.execute(
        """DELETE FROM outbox WHERE scope = ?1 AND rid IN (
            SELECT outbox.rid FROM json_each(?2) sent CROSS JOIN outbox
            ON outbox.scope = ?1 AND outbox.rid = CAST(sent.key AS INTEGER) AND outbox.nonce = sent.value)""",
        values,
    )
    if replica.db.changes() < len(sent):
        replica.db.executemany(
            "UPDATE outbox SET base = ? WHERE scope = ? AND rid = ?",
            [(nonce, scope, rid) for rid, nonce in sent.items()],
        )


def park(replica: Replica, batch: Batch, reason: str) -> None:
    """A row stays parked until it is edited or retried."""
    with transaction(replica.db):
        replica.db.executemany(
            "UPDATE outbox SET parked = ? WHERE scope = ? AND rid = ? AND nonce = ?",
            [(reason, batch.scope, rid, row.nonce) for rid, row in zip(batch.rids, batch.rows, strict=True)],
        )


def park_unmergeable(replica: Replica) -> None:
    """An edit cannot be merged with a version that does not decode, so the store would refuse it for ever."""
    replica.db.execute(
        """UPDATE outbox SET parked = 'The store holds a version of it that does not decode; update, then retry.'
        WHERE (scope, rid) IN (SELECT scope, rid FROM unreadable CROSS JOIN rows USING (scope, tbl, id))"""
    )


def retry(replica: Replica, scopes: Iterable[str]) -> int:
    """Releases parked rows, and winds back to the pulled rows that would not decode. Returns their number."""
    released = 0
    with transaction(replica.db):
        for scope in scopes:
            released += len(parked(replica, scope))
            replica.db.execute(
                """UPDATE outbox SET parked = NULL WHERE scope = :scope AND parked IS NOT NULL;
                UPDATE links SET cursor = min(
                    cursor, coalesce((SELECT min(seq) - 1 FROM unreadable WHERE scope = :scope), cursor))
                WHERE scope = :scope;
                DELETE FROM unreadable WHERE scope = :scope""",
                {"scope": scope},
            )
    ring(replica.path)
    return released


def count(replica: Replica, scope: str) -> int:
    """The rows that a push would send."""
    query = "SELECT count(*) FROM outbox WHERE scope = ? AND parked IS NULL"
    return int(replica.db.execute(query, (scope,)).get)


def backlog(replica: Replica, scope: str) -> Backlog:
    query = """
        SELECT count(*), count(*) FILTER (WHERE NOT owned) + (
                SELECT count(DISTINCT rows.owner_id) FROM outbox CROSS JOIN rows USING (rid)
                WHERE outbox.scope = ?1 AND owned AND parked IS NULL AND NOT EXISTS (
                    SELECT 1 FROM rows owner CROSS JOIN outbox queued
                        ON queued.scope = ?1 AND queued.rid = owner.rid
                    WHERE owner.id = rows.owner_id AND owner.tbl = rows.owner_table AND owner.scope = ?1)
            ), min(queued_at)
        FROM outbox WHERE scope = ?1 AND parked IS NULL
    """
    return Backlog._make(replica.db.execute(query, (scope,)).get)


def parked(replica: Replica, scope: str) -> list[Parked]:
    """Both directions. An owned row is reported as its owner."""
    query = """
        SELECT ?1, coalesce(owner_table, tbl) AS item_table, coalesce(owner_id, id) AS item, min(parked)
        FROM outbox CROSS JOIN rows USING (rid) WHERE outbox.scope = ?1 AND parked IS NOT NULL
        GROUP BY item_table, item
        UNION ALL SELECT scope, tbl, id, reason FROM unreadable WHERE scope = ?1
    """
    return list(map(Parked._make, replica.db.execute(query, (scope,))))
