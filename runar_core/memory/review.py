"""What waits for a person's judgement, and carrying it out."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from runar_core.capture import drafts
from runar_core.memory import edges, reading, versions, writing
from runar_core.memory.gate import Gate
from runar_core.memory.holds import hold_reason
from runar_core.memory.memory import Memory
from runar_core.memory.records import EDGES, ENTRIES
from runar_core.memory.stored import Stored, version_name
from runar_core.memory.writing import Changes
from runar_core.search.filters import Filters
from runar_core.search.similar import neighbours, similar_among
from runar_core.sharing.policy import destination
from runar_sync.row import COLUMNS, Row

KINDS = ("held", "conflict", "contradiction", "proposal", "duplicate", "draft")
_RECENT = 200
"""The newest entries are compared again here, since two machines may have saved a pair without seeing each other."""


class Choice(NamedTuple):
    key: str
    label: str
    carry_out: Callable[[], object]


class Item(NamedTuple):
    kind: str
    why: str
    stored: Stored
    """For a draft, the entry that it would become."""
    other: Stored | None
    """What `stored` is to be compared with."""
    choices: tuple[Choice, ...]


def request_verification(memory: Memory, stored: Stored) -> None:
    """Puts the entry first in this machine's review."""
    memory.replica.db.execute("INSERT OR IGNORE INTO verify_requests VALUES (?, ?)", (stored.row.scope, stored.id))


def drop_answered_requests(memory: Memory, *, dry_run: bool) -> int:
    answered = """FROM verify_requests WHERE NOT EXISTS (
        SELECT 1 FROM rows WHERE id = entry_id AND tbl = 'entry' AND rows.scope = verify_requests.scope
        AND body IS NOT NULL AND body ->> 'verifiedAt' IS NULL AND body ->> 'deletedAt' IS NULL)"""
    count = int(memory.replica.db.execute(f"SELECT count(*) {answered}").get)
    if not dry_run:
        memory.replica.db.execute(f"DELETE {answered}")
    return count


def queue(gate: Gate, limit: int, *, compare: bool = True) -> list[Item]:
    """At most `limit` of each kind, the most pressing kind first. Most of its time goes on `compare`."""
    gate.scan()
    items = [*_holds(gate, limit), *_conflicts(gate, limit), *_pairs(gate, limit, compare), *_proposals(gate, limit)]
    items += _drafts(gate, limit)
    return sorted(items, key=lambda item: KINDS.index(item.kind))


def is_stale(memory: Memory, item: Item) -> bool:
    """Whether an earlier answer, or a pull, has changed what the item shows."""
    if item.kind == "draft":
        return not drafts.is_waiting(memory, item.stored)
    shown = [stored.row for stored in (item.stored, item.other) if stored and not stored.row.owner_id]
    if any(memory.replica.at(row.key) != row for row in shown):
        return True
    return item.kind not in ("held", "conflict") and any(
        Gate(memory, [row.scope]).is_superseded(row.id) for row in shown
    )


def _loaded(gate: Gate, rows: str, limit: int, **values: str) -> list[Stored]:
    """Ungated. `rows` is SQL that gives `rid` and `updated`."""
    rids = [rid for rid, _ in gate.query(f"{rows} ORDER BY updated DESC LIMIT :limit", limit=limit, **values)]
    loaded = gate.load(rids)
    return [loaded[rid] for rid in rids if rid in loaded]


def _accept_or_forget(memory: Memory, stored: Stored, accept: str) -> tuple[Choice, ...]:
    return (
        Choice("v", accept, lambda: writing.verify(memory, stored)),
        Choice("f", "forget", lambda: writing.forget(memory, stored)),
    )


def _replaced(memory: Memory, stored: Stored) -> Stored | None:
    row = memory.replica.get(ENTRIES, stored.row.scope, stored.entry.replaces or "")
    return Stored.of(row) if row and row.body else None


def _holds(gate: Gate, limit: int) -> Iterator[Item]:
    held = f"SELECT rid, updated FROM entries INDEXED BY entries_held WHERE held AND NOT forgotten AND {gate.in_scope}"
    for stored in _loaded(gate, held, limit):
        why = f"It looks like prompt injection: {hold_reason(gate.memory, stored)}."
        choices = _accept_or_forget(gate.memory, stored, "release and verify")
        yield Item("held", why, stored, _replaced(gate.memory, stored), choices)


def _proposals(gate: Gate, limit: int) -> Iterator[Item]:
    memory = gate.memory
    asked = """e.rid IN (SELECT rid FROM replica.verify_requests request CROSS JOIN replica.rows r
        ON r.id = entry_id AND r.tbl = 'entry' AND r.scope = request.scope)"""
    waiting = f"NOT verified AND NOT forgotten AND NOT held AND NOT {gate.superseded}"
    newest = _loaded(gate, gate.walk("entries", f"by_agent AND {waiting}", "updated DESC", "entries_proposed"), limit)
    matching = f"SELECT rid, updated FROM entries e WHERE +{gate.in_scope} AND {waiting}"
    for scope in gate.strict:
        newest += _loaded(gate, f"{matching} AND scope = :strict_scope", limit, strict_scope=scope)
    newest.sort(key=lambda stored: stored.entry.updated_at, reverse=True)
    first = _loaded(gate, f"{matching} AND {asked}", limit)
    for stored in list({stored.row.key: stored for stored in first + newest}.values())[:limit]:
        original = _replaced(memory, stored)
        why = "An agent proposes this edit of a verified entry." if original else "Nobody has verified it."
        yield Item("proposal", why, stored, original, _accept_or_forget(memory, stored, "verify"))


def _drafts(gate: Gate, limit: int) -> Iterator[Item]:
    memory = gate.memory

    def item(draft: Stored) -> Item:
        choices = (
            Choice("a", "accept", lambda: drafts.accept(memory, draft)),
            Choice("p", "accept as private", lambda: drafts.accept(memory, draft, private=True)),
            Choice("d", "discard", lambda: drafts.discard(memory, draft)),
        )
        why = f"Hooks captured it. If accepted, its destination is: {destination(memory.replica, draft.project)}."
        return Item("draft", why, draft, None, choices)

    return map(item, drafts.waiting(memory, gate.scopes, limit))


def _conflicts(gate: Gate, limit: int) -> Iterator[Item]:
    memory = gate.memory

    def item(winner: Stored, loser: Stored) -> Item:
        version = version_name(loser.row.nonce)
        choices = (
            Choice("1", "keep the current one", lambda: versions.dismiss(memory, version)),
            Choice("2", "take the one that lost", lambda: writing.restore(memory, winner, version)),
        )
        return Item("conflict", "Two machines edited it at once.", winner, loser, choices)

    for conflict in versions.open_conflicts(memory, gate.scopes)[:limit]:
        yield item(Stored.of(conflict.winner), Stored.of(conflict.loser))


def _pairs(gate: Gate, limit: int, compare: bool) -> Iterator[Item]:
    memory = gate.memory
    seen: set[str] = set()
    ends = ", ".join(edges.END.format(end, gate.in_scope) for end in ("from_id", "to_id"))
    flagged = gate.query(f"SELECT rid, {ends} FROM edges WHERE edge_type = 'contradicts' AND {gate.in_scope}")
    for rid, *pair in flagged:
        if len(seen) >= limit:
            break
        standing = gate.admit(lambda pair=pair: gate.keep([end for end in pair if end], 2))  # type: ignore[misc]
        if len(standing) == 2:
            first, second = standing.values()
            seen.add(edges.pair_id(first, second))
            [edge] = gate.query(f"SELECT {COLUMNS} FROM replica.rows WHERE rid = :rid", rid=rid)
            yield _pair_item(memory, "contradiction", "They seem to disagree.", first, second, Row._make(edge))
    for stored in reading.newest(gate, Filters(), _RECENT) if compare else ():
        if len(seen) >= 2 * limit:
            break
        near = neighbours(gate.of_project(stored.project), stored.entry.title)
        for other, (relation, why) in similar_among(near.entries, stored.entry, stored.id):
            pair_id = edges.pair_id(stored, other)
            judged = pair_id in seen or edges.is_linked(memory, stored, other) or stored.entry.replaces
            if relation != "similar" and not judged and len(seen) < 2 * limit:
                seen.add(pair_id)
                kind = "contradiction" if relation == "contradicts" else "duplicate"
                yield _pair_item(memory, kind, f"{why.capitalize()}.", stored, other, None)


def _pair_item(memory: Memory, kind: str, why: str, first: Stored, second: Stored, edge: Row | None) -> Item:
    def settle(edge_type: str, start: Stored, *ends: Stored) -> None:
        with memory.replica.write() as write:
            if edge:
                write.save(EDGES, edge.scope, edge.id, None)
            for end in ends:
                edges.link(memory, write, start, end, edge_type)

    def keep(winner: Stored, loser: Stored) -> None:
        # An edge hides only within its own scope, so that a private note cannot hide the team's unseen.
        if winner.row.scope == loser.row.scope:
            settle("supersedes", winner, loser)
        else:
            writing.forget(memory, loser)

    def merge() -> None:
        entries = first.entry, second.entry
        longer, shorter = sorted((entry.content for entry in entries), key=len, reverse=True)
        changes = Changes(
            first.entry.title,
            longer if shorter in longer else f"{longer}\n\n{shorter}",
            first.entry.type,
            " ".join(dict.fromkeys(entry.reason for entry in entries if entry.reason)),
            [tag for entry in entries for tag in entry.tags],
            [path for entry in entries for path in entry.paths],
        )
        settle("supersedes", writing.add(memory, first.row.scope, changes).stored, first, second)

    choices = (
        Choice("1", "keep the first", lambda: keep(first, second)),
        Choice("2", "keep the second", lambda: keep(second, first)),
        Choice("b", "both stand", lambda: settle("related", first, second)),
        *([Choice("m", "merge them", merge)] if kind == "duplicate" and first.row.scope == second.row.scope else []),
    )
    return Item(kind, why, first, second, choices)
