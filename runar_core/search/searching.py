"""Answering a query."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from msgspec.json import encode
from numpy.typing import NDArray

from runar_core.errors import RunarError
from runar_core.memory import cleaning, reading
from runar_core.memory.gate import Gate
from runar_core.memory.stored import Stored
from runar_core.scanning.redaction import redact
from runar_core.search import embedding, keywords, ranking, subwords
from runar_core.search.filters import Filters
from runar_core.search.models.model import Model
from runar_core.search.ranking import Meaning
from runar_core.search.snippets import snippet
from runar_core.search.terms import parse_query
from runar_sync import links

MAX_QUERY = 10_000
_FEW = 32
"""So few entries without vectors are embedded by the search that meets them."""
_FEW_BUDGET_S = 1.0


class Hit(NamedTuple):
    stored: Stored
    score: float
    snippet: str
    why: Callable[[], dict[str, Any]] = dict

    def described(self) -> dict[str, Any]:
        entry = self.stored.entry
        return {
            "id": self.stored.id,
            "title": entry.title,
            "snippet": self.snippet,
            "score": round(self.score, 3),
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
    note: str | None = None
    """Why it searched by keyword alone, or partly so."""
    unembedded: bool = False

    def heading(self) -> dict[str, Any]:
        return {"mode": self.mode} | ({"note": self.note} if self.note else {})


def search(
    gate: Gate, text: str, filters: Filters, limit: int, *, embed_for_s: float = 0, about: Stored | None = None
) -> Found:
    """With a path and no query, the newest entries about that path.

    `embed_for_s` is how long it may spend on a large backlog of vectors. With `about`, that entry is the only hit,
    wherever it ranks, so that its `why` can be read.
    """
    if len(text) > MAX_QUERY:
        raise RunarError(f"The query is over {MAX_QUERY:,} characters; shorten it.")
    cleaning.encoded(text)
    if not text.strip():
        if not filters.path:
            raise RunarError("There is nothing to search for; give a query or a path.")
        newest = reading.newest(gate, filters, limit)
        return Found("keyword", [Hit(stored, 0, snippet(stored.entry.content, [])) for stored in newest])

    memory, query = gate.memory, parse_query(text)
    corpus, (condition, values) = memory.corpus, filters.as_sql(memory)

    def current_view() -> NDArray[np.bool_]:
        corpus.refresh()
        return corpus.view(f"{gate.may_pass} AND {condition}", gate.values | values)

    gate.catch_up()
    subwords.catch_up(memory.index, subwords.ROWS_A_SEARCH)
    allowed, model, meaning, note = current_view(), None, None, None
    try:
        model = memory.models.get()
        if _embed_missing(gate, model, allowed, embed_for_s):
            allowed = current_view()
    except RunarError as error:
        if model:
            memory.models.failed(error)
        model, note = None, f"Searched by keyword only. {error}"
    matched = keywords.match(memory.index.db, corpus, allowed, query)
    if model:
        try:
            # A secret in a query could match nothing stored, and must not reach another host.
            embedded = model.embed_query(redact(text) if model.leaves_machine else text, matched.weight_of)
            meaning = Meaning(corpus.vectors(model, allowed), *embedded)
        except RunarError as error:
            memory.models.failed(error)
            note = f"Searched by keyword only. {error}"
    unembedded = bool(model and meaning and len(_without_vectors(gate, model, allowed)) > _FEW)
    if unembedded:
        note = "Some entries are still being embedded, and were searched by keyword only."

    chosen = corpus.slots(np.array([gate.rid_of(about)] if about else [], np.int64))
    ranked = ranking.rank(matched, meaning if query.terms else None, allowed, 2 * limit, chosen)
    places = np.flatnonzero(np.isin(ranked.slots, chosen) if about else ranked.relevant)
    place_of = dict(zip(corpus.rids[ranked.slots[places]].tolist(), places.tolist(), strict=True))

    def hit(rid: int, stored: Stored) -> Hit:
        place = place_of[rid]

        def why() -> dict[str, Any]:
            has = [term for term, holders in matched.holders.items() if ranked.slots[place] in holders]
            return {
                "parts": ranked.parts(place),
                "matched": {term: round(matched.rarities[term], 2) for term in has},
                "missed": [term for term in query.terms if term not in has],
                "embedded": bool(meaning and meaning.vectors.chunks[ranked.slots[place]]),
                "clearsFloor": bool(ranked.relevant[place]),
            }

        passage = snippet(stored.entry.content, query.terms, int(ranked.starts[place]))
        return Hit(stored, float(ranked.scores[place]), passage, why)

    admitted = gate.admit(lambda: _first_passing(gate, list(place_of), limit))
    return Found("hybrid" if meaning else "keyword", [hit(*item) for item in admitted.items()], note, unembedded)


def _without_vectors(gate: Gate, model: Model, allowed: NDArray[np.bool_]) -> NDArray[np.int64]:
    corpus = gate.memory.corpus
    if model.leaves_machine:
        allowed = allowed & corpus.view(embedding.NOT_PRIVATE, {})
    return corpus.rids[np.flatnonzero(allowed & (corpus.vectors(model, allowed).chunks[: corpus.size] == 0))]


def _embed_missing(gate: Gate, model: Model, allowed: NDArray[np.bool_], backlog_s: float) -> bool:
    """Whether it embedded any. This is what makes a note findable by meaning with nothing else running."""
    memory, rids = gate.memory, _without_vectors(gate, model, allowed)
    few = len(rids) <= _FEW
    if not len(rids) or not (few or backlog_s) or (not few and links.any_exchange_running(memory.replica)):
        return False
    embedding.embed(memory, model, rids[::-1].tolist(), budget_s=max(backlog_s, _FEW_BUDGET_S))
    memory.index.catch_up()
    return True


def _first_passing(gate: Gate, rids: list[int], limit: int) -> list[int]:
    query = f"""SELECT e.rid FROM json_each(:rids) ranked CROSS JOIN entries e ON e.rid = ranked.value
        WHERE {gate.condition} LIMIT :limit"""
    return [rid for (rid,) in gate.query(query, rids=encode(rids).decode(), limit=limit)]
