"""Comparing a replica with its store by the rows' own contents, and repairing what differs."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from runar_sync import inbox, links
from runar_sync.inbox import Page
from runar_sync.replica import Replica
from runar_sync.row import Row
from runar_sync.store import ROW_COLUMNS, Store, rows_from

RANGE_ROWS = 2_000

Key = tuple[str, str, str]
"""(id, table, scope): the order of the key index on both sides."""

# The same bytes as `_digest`.
_STORE_DIGEST = """sha256(
    convert_to(array_to_string(ARRAY[scope, tbl, id, purged::text, signed::text, stamp::text, nonce::text,
        parent::text, owner_table, owner_id, body], chr(10), ''), 'UTF8')
    || coalesce(substr({ws}.vector_bytes(embedding), 5), ''))"""
_STORE_RANGE = (
    "FROM {ws}.rows WHERE (id, tbl, scope) > (%s, %s, %s) AND (id, tbl, scope) <= (%s, %s, %s) AND scope = ANY (%s)"
)
_FIRST, _LAST = ("", "", ""), ("\U0010ffff", "", "")


class Difference(NamedTuple):
    mine: Row | None
    theirs: Row | None

    @property
    def key(self) -> tuple[str, str, str]:
        row = self.mine or self.theirs
        assert row
        return row.key

    @property
    def kind(self) -> str:
        return "differs" if self.mine and self.theirs else "missing in the store" if self.mine else "missing here"


def differences(replica: Replica, remote: str, store: Store) -> list[Difference]:
    """Changes nothing. A row that is waiting to be pushed or pulled is no difference."""
    with links.exclusive(replica, remote):
        return list(_differences(replica, remote, store))


def repair(replica: Replica, remote: str, store: Store) -> list[Difference]:
    """Mends the replica's side, and queues what the store lacks. Nothing on either side is lost."""
    with links.exclusive(replica, remote):
        found = list(_differences(replica, remote, store))
        for difference in found:
            _mend(replica, difference)
        if any(difference.mine is None for difference in found):
            links.reset_indexes(replica)
    return found


def _differences(replica: Replica, remote: str, store: Store) -> Iterator[Difference]:
    store.survey(links.remotes(replica)[remote].mark)
    cursors = links.cursors(replica, remote)
    scopes = list(cursors)
    low = _FIRST
    while low != _LAST:
        mine = replica.select(
            f"(id, tbl, scope) > (?, ?, ?) AND scope IN ({','.join('?' * len(scopes))}) "
            "ORDER BY id, tbl, scope LIMIT ?",
            (*low, *scopes, RANGE_ROWS),
        )
        high = _key(mine[-1]) if len(mine) == RANGE_ROWS else _LAST
        [(digest,)] = store.query(
            f"SELECT sha256(coalesce(string_agg({_STORE_DIGEST}, '' ORDER BY id, tbl, scope), '')) {_STORE_RANGE}",
            (*low, *high, scopes),
        )
        if digest != sha256(b"".join(map(_digest, mine))).digest():
            yield from _compare(replica, store, cursors, mine, low, high)
        low = high


def _compare(
    replica: Replica, store: Store, cursors: dict[str, int], rows: list[Row], low: Key, high: Key
) -> Iterator[Difference]:
    mine = {row.key: row for row in rows}
    query = f"SELECT {ROW_COLUMNS}, seq {_STORE_RANGE} ORDER BY id, tbl, scope LIMIT {RANGE_ROWS}"
    while records := store.query(query, (*low, *high, list(cursors))):
        for theirs, record in zip(rows_from(records), records, strict=True):
            difference = Difference(mine.pop(theirs.key, None), theirs)
            unpulled = record[-1] > cursors[theirs.scope]
            if difference.mine != theirs and not unpulled and not _in_transit(replica, difference):
                yield difference
            low = _key(theirs)
    for row in mine.values():
        if not _in_transit(replica, Difference(row, None)) and not _erased_in_store(store, row):
            yield Difference(row, None)


def _in_transit(replica: Replica, difference: Difference) -> bool:
    """Unsent, parked, changed since it was read, or erased by a purge that is still unsent."""
    waiting = replica.db.execute(
        """SELECT 1 FROM rows CROSS JOIN outbox USING (scope, rid) WHERE scope = ?1 AND tbl = ?2 AND id = ?3
        UNION ALL SELECT 1 FROM unreadable WHERE scope = ?1 AND tbl = ?2 AND id = ?3""",
        difference.key,
    ).get
    if waiting or replica.at(difference.key) != difference.mine:
        return True
    theirs = difference.theirs
    owner = theirs and replica.at((theirs.scope, theirs.owner_table or "", theirs.owner_id or ""))
    return bool(theirs and owner and owner.purged > theirs.purged)


def _erased_in_store(store: Store, row: Row) -> bool:
    query = "SELECT 1 FROM {ws}.rows WHERE id = %s AND tbl = %s AND scope = %s AND purged > %s"
    return bool(row.owner_id and store.query(query, (row.owner_id, row.owner_table, row.scope, row.purged)))


def _mend(replica: Replica, difference: Difference) -> None:
    mine, theirs = difference
    with replica.write() as write:
        if replica.at(difference.key) != mine:
            return
        if mine and theirs and mine.nonce == theirs.nonce and _is_readable(replica, mine):
            # One version with two contents: the store's stands unless it is damaged, and this one is kept beside it.
            if not _is_readable(replica, theirs):
                write.save_body(mine.key, mine.body, vector=mine.vector)
                return
            write.keep_past([mine._replace(nonce=replica.new_nonce())])
        if mine:
            write.queue(mine)
        if theirs:
            inbox.apply(replica, write, inbox.sort_out(replica, Page(theirs.scope, [theirs], [1], 0)))


def _is_readable(replica: Replica, row: Row) -> bool:
    """A damaged body is not worth keeping: the store would refuse it, and it would break every export."""
    present = row.body is not None or row.owner_id is not None
    return present and bool(inbox.sort_out(replica, Page(row.scope, [row], [1], 0)).readable)


def _key(row: Row) -> Key:
    return row.id, row.table, row.scope


def _digest(row: Row) -> bytes:
    fields = "\n".join(["" if value is None else str(value) for value in row[:-1]])
    return sha256(fields.encode() + (row.vector or b"")).digest()
