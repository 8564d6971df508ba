"""What narrows a search or a list. Filters are part of the query, so they apply before any cut."""

from typing import Any

from msgspec import Struct

from runar_core.memory import cleaning, dates
from runar_core.memory.memory import Memory
from runar_core.memory.paths import project_path
from runar_core.memory.records import TYPES

# The path itself, anything under it, or a folder that holds it.
_ABOUT_PATH = """e.paths IS NOT NULL AND EXISTS (SELECT 1 FROM json_each(e.paths)
    WHERE :path = '.' OR instr(value || '/', :path || '/') = 1 OR instr(:path, value || '/') = 1)"""


class Filters(Struct):
    type: str | None = None
    tags: str | list[str] | None = None
    """An entry must have them all."""
    author: str | None = None
    """Any part of the name, in any letter case."""
    path: str | None = None
    since: str | None = None

    def as_sql(self, memory: Memory) -> tuple[str, dict[str, Any]]:
        """A condition on `entries e`, and its named values."""
        conditions: list[str] = []
        values: dict[str, Any] = {}

        def require(condition: str, **named: str) -> None:
            cleaning.encoded("".join(named.values()))
            conditions.append(condition)
            values.update(named)

        if self.type:
            require("e.type = :type", type=cleaning.one_of("type", self.type, TYPES))
        for number, tag in enumerate(cleaning.labels(self.tags)[: cleaning.MAX_TAGS + 1]):
            require(f":tag{number} IN (SELECT value FROM json_each(e.tags))", **{f"tag{number}": tag.casefold()})
        if self.author:
            require("instr(e.author, :author)", author=self.author.strip().casefold())
        if self.path:
            require(_ABOUT_PATH, path=project_path(memory, self.path))
        if self.since:
            since = dates.from_us(dates.since_us(self.since, memory.replica.now_us()))
            require("e.updated >= :since", since=dates.sort_key(since).rstrip("0").rstrip("."))
        return " AND ".join(conditions) or "true", values
