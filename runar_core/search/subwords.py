"""Indexing the words inside camelCase identifiers, so that `token` finds `getRefreshToken`.

It trails the main index, which matches whole identifiers, so that a bootstrap does not wait for it.
"""

from runar_core.search.index import Index
from runar_core.search.terms import identifier_parts
from runar_sync import sqlite

ROWS_A_SEARCH = 4_000

_BEHIND = "SELECT split < change FROM position"
_PAGE_END = """
    SELECT min(change, coalesce((
        SELECT change FROM replica.rows WHERE change > position.split ORDER BY change LIMIT 1 OFFSET ?), change))
    FROM position
"""
_TEXTS = """
    SELECT rid, concat_ws(' ',
        body ->> 'title', body ->> 'content', body ->> 'reason', body ->> 'tags', body ->> 'paths', body ->> 'topicKey')
    FROM replica.rows CROSS JOIN entries USING (rid)
    WHERE change > (SELECT split FROM position) AND change <= ? AND NOT forgotten AND json_valid(body)
"""


def catch_up(index: Index, most_rows: int | None = None) -> None:
    """With `most_rows`, one page of about that many; else all."""
    db = index.db
    while db.execute(_BEHIND).get:
        with sqlite.transaction(db):
            until = db.execute(_PAGE_END, (most_rows or ROWS_A_SEARCH,)).get
            found = sorted(
                (rid, parts) for rid, text in db.execute(_TEXTS, (until,)) if (parts := identifier_parts(text))
            )
            db.executemany("INSERT INTO parts (rowid, words) VALUES (?, ?)", found)
            db.execute("UPDATE position SET split = ?", (until,))
        if most_rows:
            return
