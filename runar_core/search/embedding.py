"""Computing the vectors that entries lack, off the write path. They are synced rows that their entry owns."""

import time
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import accumulate

from msgspec.json import encode

from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.memory.records import EMBEDDINGS, Embedding
from runar_core.memory.scopes import PRIVATE_PREFIX
from runar_core.search.models.model import Model
from runar_sync import links

TEAMMATE_GRACE_US = 10_000_000
"""How long a pulled entry's vectors are given to follow it, before this machine computes them."""

_USUAL_CHARACTERS = 2_000

_NOT_PRIVATE = f"instr(scope, '{PRIVATE_PREFIX}') != 1"
# The vectors of `entries e` that fit its current text and the model. `embedding.body` has their fields.
CURRENT_VECTORS = """
    replica.rows owner CROSS JOIN replica.rows embedding
        ON embedding.owner_id = owner.id AND embedding.tbl = 'embedding' AND +embedding.scope = owner.scope
    WHERE owner.rid = e.rid AND embedding.body ->> 'model' = :model AND embedding.body ->> 'textHash' = e.text_hash
        AND length(embedding.vector) = :dimensions * 4
"""
# The entries whose own row, or one of whose vectors, was written by a commit in (:after, :until].
TOUCHED = """
    SELECT iif(tbl = 'entry', rid, (
        SELECT rid FROM replica.rows o WHERE o.id = r.owner_id AND o.tbl = 'entry' AND o.scope = r.scope))
    FROM replica.commits CROSS JOIN replica.rows r USING (change)
    WHERE change > :after AND change <= :until AND tbl IN ('entry', 'embedding')
"""
# The last commit that was looked at. A replica that was restored or replaced no longer has it, so all is looked at.
_LOOKED_AT = (
    "SELECT change FROM embedded JOIN replica.commits USING (change, token) WHERE model = ? AND embedded.pulled = ?"
)


def lacking(memory: Memory, model: Model, among: str = "true", **values: object) -> list[int]:
    """The entries, newest first, that lack any of their vectors. `among` is a condition on `entries e`."""
    query = f"SELECT e.rid FROM entries e WHERE {among} AND {lacks_vectors(model)} ORDER BY updated DESC"
    return [rid for (rid,) in Gate(memory, None).query(query, model=model.name, dimensions=model.dimensions, **values)]


def lacks_vectors(model: Model) -> str:
    """A condition on `entries e`, which takes the values `model` and `dimensions`."""
    return f"""NOT forgotten AND {_NOT_PRIVATE if model.leaves_machine else "true"}
        AND NOT coalesce((SELECT count(*) >= max(embedding.body ->> 'chunks') FROM {CURRENT_VECTORS}), false)"""


def embed(
    memory: Memory,
    model: Model,
    rids: Sequence[int],
    *,
    batch: int = 8,
    budget_s: float = float("inf"),
    progress: Callable[[str, float], None] = lambda step, share: None,
) -> int:
    """Embeds those of these entries that still need it, in order, and returns their number."""
    deadline = time.monotonic() + budget_s
    count = done = 0
    for some in _batches(memory, rids, batch):
        wanted = encode(some).decode()
        needed = lacking(memory, model, "e.rid IN (SELECT value FROM json_each(:rids))", rids=wanted)
        entries = list(Gate(memory, None).load(needed).values())
        embedded = model.embed_notes([stored.entry.embedded_text for stored in entries])
        with memory.replica.write() as write:
            for stored, chunks in zip(entries, embedded, strict=True):
                # An entry that was edited or purged meanwhile must not get the vectors of its old text.
                if memory.replica.at(stored.row.key) == stored.row:
                    count += 1
                    for number, chunk in enumerate(chunks):
                        id = sha256(f"{stored.id}\n{model.name}\n{number}".encode()).hexdigest()[:24]
                        record = Embedding(model.name, stored.entry.text_hash, len(chunks), chunk.start)
                        vector = chunk.vector.astype(">f4").tobytes()
                        write.save(EMBEDDINGS, stored.row.scope, id, record, owner=stored.row, vector=vector)
        progress("Embedding", (done := done + len(some)) / len(rids))
        if time.monotonic() > deadline:
            break
    return count


def _batches(memory: Memory, rids: Sequence[int], batch: int) -> Iterator[Sequence[int]]:
    """Fewer than `batch` where entries are long, so that a deadline is looked at about as often."""
    query = "SELECT coalesce(length, 0) FROM json_each(?) LEFT JOIN entries ON rid = value ORDER BY key"
    start = 0
    while some := rids[start : start + batch]:
        totals = accumulate(length for (length,) in memory.index.db.execute(query, (encode(some).decode(),)))
        size = max(1, sum(total <= batch * _USUAL_CHARACTERS for total in totals))
        yield some[:size]
        start += size


def embed_backlog(memory: Memory, model: Model) -> None:
    """For a process that stays: each look costs only as much as has changed since the last, whoever made it."""
    replica = memory.replica
    for pulled in False, True:
        # A pull in progress may be about to bring the very vectors that seem to be missing.
        if pulled and links.any_exchange_running(replica):
            continue
        after = memory.index.db.execute(_LOOKED_AT, (model.name, pulled)).get or 0
        query = "SELECT change, token FROM commits WHERE at <= ? ORDER BY change DESC LIMIT 1"
        until = replica.db.execute(query, (replica.now_us() - TEAMMATE_GRACE_US if pulled else 2**62,)).get
        if until and until[0] > after:
            among = f"e.rid IN ({TOUCHED} AND pulled = :pulled)"
            embed(memory, model, lacking(memory, model, among, after=after, until=until[0], pulled=pulled))
            _note_embedded(memory, model, pulled, until)


def embed_everything(memory: Memory, model: Model, batch: int, progress: Callable[[str, float], None]) -> int:
    head = memory.replica.db.execute("SELECT change, token FROM commits ORDER BY change DESC LIMIT 1").get
    count = embed(memory, model, lacking(memory, model), batch=batch, progress=progress)
    for pulled in (False, True) if head else ():
        _note_embedded(memory, model, pulled, head)
    return count


def _note_embedded(memory: Memory, model: Model, pulled: bool, commit: tuple[int, int]) -> None:
    memory.index.db.execute("INSERT OR REPLACE INTO embedded VALUES (?, ?, ?, ?)", (model.name, pulled, *commit))
