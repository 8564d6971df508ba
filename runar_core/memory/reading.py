"""Listing and counting entries, through the gate."""

from collections import Counter
from typing import Any

from runar_core.memory.gate import Gate
from runar_core.memory.holds import hold_reason
from runar_core.memory.memory import Memory
from runar_core.memory.projects import family
from runar_core.memory.scopes import project_of
from runar_core.memory.stored import Stored
from runar_core.search.filters import Filters
from runar_core.sharing.policy import destination
from runar_sync import links


def newest(gate: Gate, filters: Filters, limit: int) -> list[Stored]:
    condition, values = filters.as_sql(gate.memory)
    # One ordered walk for each scope, so that the cost follows the limit and not the project's size.
    walks = [f"scope = :{name}" for name in gate.values] or ["true"]
    query = " UNION ALL ".join(
        f"SELECT * FROM (SELECT rid, updated FROM entries e WHERE {walk} AND {gate.stands} AND {condition} "
        "ORDER BY updated DESC, rid DESC LIMIT :limit)"
        for walk in walks
    )
    query += " ORDER BY updated DESC, rid DESC LIMIT :limit"
    return list(gate.admit(lambda: [rid for rid, _ in gate.query(query, limit=limit, **values)]).values())


def hidden(gate: Gate, filters: Filters, limit: int) -> list[tuple[Stored, str]]:
    """For a person: the newest of what the gate drops, and why."""
    gate.scan()
    condition, values = filters.as_sql(gate.memory)
    query = f"""SELECT rid FROM entries e WHERE {gate.in_scope} AND NOT ({gate.stands}) AND {condition}
        ORDER BY updated DESC LIMIT :limit"""
    rids = [rid for (rid,) in gate.query(query, limit=limit, **values)]
    loaded = gate.load(rids)
    return [(loaded[rid], _why_hidden(gate, loaded[rid])) for rid in rids if rid in loaded]


def _why_hidden(gate: Gate, stored: Stored) -> str:
    if stored.entry.forgotten:
        return "forgotten"
    return "held" if hold_reason(gate.memory, stored) else "superseded or doubtful"


def stats(gate: Gate) -> dict[str, Any]:
    gate.scan()
    by_type: Counter[str] = Counter()
    by_project: Counter[str] = Counter()
    verified = 0
    query = f"SELECT scope, type, count(*), sum(verified) FROM entries e WHERE {gate.condition} GROUP BY 1, 2"
    for scope, type_, count, verified_here in gate.query(query):
        by_type[type_] += count
        by_project[project_of(scope)] += count
        verified += verified_here
    [(sessions,)] = gate.query(f"SELECT count(*) FROM sessions WHERE {gate.in_scope}")
    return {
        "entries": by_type.total(),
        "verified": verified,
        "proposed": by_type.total() - verified,
        "sessions": sessions,
        "byType": dict(by_type.most_common()),
        "byProject": dict(by_project.most_common()),
    }


def projects(memory: Memory) -> list[dict[str, Any]]:
    """For a person: every project with entries or a link, and this folder's."""
    counts, current = stats(Gate(memory, None))["byProject"], memory.project()
    return [
        {
            "name": name,
            "entries": counts.get(name, 0),
            "destination": destination(memory.replica, name),
            "mergedWith": sorted(family(memory, name)[1:]),
            "current": name == current,
        }
        for name in sorted({current, *counts, *map(project_of, links.linked(memory.replica))})
    ]
