"""SQL that picks rows of the index without a pass over the rest."""

from typing import Any, NamedTuple


def distinct(table: str, column: str) -> str:
    """A table for a FROM clause, with each of an indexed column's values as `value`. It takes one step for each."""
    return f"""(WITH RECURSIVE hops (value) AS (
        SELECT min({column}) FROM {table}
        UNION ALL SELECT (SELECT min({column}) FROM {table} WHERE {column} > value) FROM hops WHERE value IS NOT NULL)
        SELECT value FROM hops)"""


class Selection(NamedTuple):
    """Some rows of `entries e`."""

    condition: str
    values: dict[str, Any]
    among: str = "true"
    """Holds for at least those rows, and lists them from an index."""

    @property
    def source(self) -> str:
        return f"entries e NOT INDEXED WHERE {self.among} AND {self.condition}"
