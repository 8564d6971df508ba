"""The entries that a new one may repeat or contradict. It runs at each save, so it needs no model."""

from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.memory.projects import scopes_read
from runar_core.memory.stored import Stored
from runar_core.search.terms import MAX_QUERY_TERMS, STOP_WORDS, phrase, words

MAX_SIMILAR = 3


def similar_to(memory: Memory, stored: Stored) -> list[Stored]:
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
