"""Answering a query."""

from typing import Any, NamedTuple

from runar_core.errors import RunarError
from runar_core.memory import cleaning, reading
from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.memory.projects import scopes_read
from runar_core.memory.stored import Stored
from runar_core.search.filters import Filters
from runar_core.search.snippets import snippet
from runar_core.search.terms import MAX_QUERY_TERMS, STOP_WORDS, phrase, query_terms, words

MAX_QUERY = 10_000
MAX_SIMILAR = 3


class Hit(NamedTuple):
    stored: Stored
    score: float
    snippet: str

    def described(self) -> dict[str, Any]:
        entry = self.stored.entry
        return {
            "id": self.stored.id,
            "title": entry.title,
            "snippet": self.snippet,
            "score": float(f"{self.score:.3g}"),
            "type": entry.type,
            "projectId": self.stored.project,
            "author": entry.author,
            "trust": "verified" if entry.verified else "proposed",
            "updatedAt": entry.updated_at,
            "tags": entry.tags,
        }


class Found(NamedTuple):
    mode: str
    hits: list[Hit]


def search(gate: Gate, query: str, filters: Filters, limit: int) -> Found:
    """With a path and no query, the newest entries about that path."""
    if len(query) > MAX_QUERY:
        raise RunarError(f"The query is over {MAX_QUERY:,} characters; shorten it.")
    cleaning.encoded(query)
    if not query.strip():
        if not filters.path:
            raise RunarError("There is nothing to search for; give a query or a path.")
        found = reading.newest(gate, filters, limit)
        return Found("keyword", [Hit(stored, 0, snippet(stored.entry.content, [])) for stored in found])
    terms = query_terms(query)
    condition, values = filters.as_sql(gate.memory)
    sql = f"""
        SELECT e.rid, -bm25(words, 2, 1, 1) AS score FROM words CROSS JOIN entries e ON e.rid = words.rowid
        WHERE words MATCH :match AND {gate.condition} AND {condition} ORDER BY score DESC, e.updated DESC LIMIT :limit
    """
    scores: dict[int, float] = {}

    def choose() -> list[int]:
        ranked = dict(gate.query(sql, match=" OR ".join(map(phrase, terms)), limit=limit, **values) if terms else [])
        scores.update(ranked)
        return list(ranked)

    admitted = gate.admit(choose)
    return Found("keyword", [Hit(s, scores[rid], snippet(s.entry.content, terms)) for rid, s in admitted.items()])


def similar(memory: Memory, stored: Stored) -> list[Stored]:
    """Other entries whose titles have all the words of this one's, its numbers aside."""
    terms = [word for word in words(stored.entry.title.lower()) if word not in STOP_WORDS and not word[0].isdigit()]
    if not terms:
        return []
    gate = Gate(memory, scopes_read(memory, stored.project), wait=False)
    match = f"title: ({' AND '.join(map(phrase, terms[:MAX_QUERY_TERMS]))})"
    sql = f"""
        SELECT e.rid FROM words CROSS JOIN entries e ON e.rid = words.rowid
        WHERE words MATCH :match AND {gate.condition} ORDER BY words.rowid DESC LIMIT {MAX_SIMILAR + 1}
    """
    found = gate.admit(lambda: [rid for (rid,) in gate.query(sql, match=match)]).values()
    return [other for other in found if other.row.key != stored.row.key][:MAX_SIMILAR]
