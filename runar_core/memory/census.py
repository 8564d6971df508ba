"""Counting the entries that pass the gate: by type and project, by topic, and by age and maturity."""

from collections import Counter
from typing import Any, NamedTuple

from msgspec.json import encode

from runar_core.memory.gate import Gate
from runar_core.memory.learning import HALF_LIFE_DAYS, LAYERS
from runar_core.memory.memory import Memory
from runar_core.memory.projects import family
from runar_core.memory.scopes import project_of
from runar_core.memory.stored import Stored
from runar_core.search import standings
from runar_core.search.standings import DAY_US
from runar_core.sharing.policy import destination
from runar_sync import links

_FADING = {"month": 30, "quarter": 90, "later": float("inf")}
"""Within how many days an entry becomes archival, unless it is used or verified."""


class Tally(NamedTuple):
    kind: str
    scope: str
    verified: bool
    name: str
    entries: int


def _tallies(gate: Gate, *kinds: str) -> list[Tally]:
    standings.catch_up(gate.memory)
    query = f"""SELECT * FROM tallies
        WHERE kind IN (SELECT value FROM json_each(:kinds)) AND {gate.in_scope} AND entries ORDER BY name"""
    found = map(Tally._make, gate.query(query, kinds=encode(kinds).decode()))
    return [one for one in found if one.verified or one.scope not in gate.strict]


def counts(gate: Gate, *kinds: str) -> list[Counter[str]]:
    """For each kind of facet, how many entries have each name, in the order of the names."""
    by_kind: dict[str, Counter[str]] = {kind: Counter() for kind in kinds}
    for one in _tallies(gate, *kinds):
        by_kind[one.kind][one.name] += one.entries
    return list(by_kind.values())


def stats(gate: Gate) -> dict[str, Any]:
    by_type: Counter[str] = Counter()
    by_project: Counter[str] = Counter()
    verified = 0
    for one in _tallies(gate, "type"):
        by_type[one.name] += one.entries
        by_project[project_of(one.scope)] += one.entries
        verified += one.entries * one.verified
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
    entries, current = stats(Gate(memory, None))["byProject"], memory.project()
    return [
        {
            "name": name,
            "entries": entries.get(name, 0),
            "destination": destination(memory.replica, name),
            "mergedWith": sorted(family(memory, name)[1:]),
            "current": name == current,
        }
        for name in sorted({current, *entries, *map(project_of, links.linked(memory.replica))})
    ]


def census(gate: Gate) -> dict[str, dict[str, int]]:
    """Every entry as of now, counted by layer, maturity, time left and the day it was made."""
    layers, maturities, fading_on, by_day = counts(gate, "layer", "maturity", "fades", "day")
    today = gate.memory.replica.now_us() // DAY_US
    fading = {"faded": layers["archival"], **dict.fromkeys(_FADING, 0), "never": fading_on.pop("", 0)}
    for day, entries in fading_on.items():
        fading[next(name for name, days in _FADING.items() if int(day) < today + days)] += entries
    fading["month"] -= fading["faded"]
    return {
        "byLayer": {name: layers[name] for name in LAYERS},
        "byMaturity": {name: maturities[name] for name in HALF_LIFE_DAYS},
        "byFading": fading,
        "byDay": by_day,
    }


def next_to_fade(gate: Gate, limit: int) -> list[Stored]:
    standings.catch_up(gate.memory)
    query = f"""SELECT rid FROM (SELECT rid, fades_us FROM standings WHERE fades_us > :now)
        CROSS JOIN entries e USING (rid) WHERE {gate.condition} ORDER BY fades_us LIMIT :limit"""
    values: dict[str, Any] = {"now": gate.memory.replica.now_us(), "limit": limit}
    return list(gate.admit(lambda: [rid for (rid,) in gate.query(query, **values)]).values())
