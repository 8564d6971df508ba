"""The embedding model, and the entries that wait for it."""

from runar_core.doctor.examining import Fault, Patient, Skip
from runar_core.errors import RunarError
from runar_core.search import reindexing
from runar_core.search.models.choice import provider

_EMBEDDED_BY_A_SEARCH = 32


def model(patient: Patient) -> str:
    if provider(patient.home) == "disabled":
        raise Skip("Embeddings are disabled, so search is by keyword.")
    try:
        loaded = patient.models.get()
        loaded.embed_notes([("A check", "that it works")])
    except RunarError as error:
        raise Fault.of(error, "Run `runar reindex`.") from None
    return f"{loaded.name} works."


def embedding_backlog(patient: Patient) -> str:
    from runar_core.search.embedding import lacks_vectors

    loaded = patient.models.get()
    query = f"SELECT count(*) FROM entries e WHERE {lacks_vectors(loaded)}"
    lacking = patient.index.execute(query, {"model": loaded.name, "dimensions": loaded.dimensions}).get
    if lacking > _EMBEDDED_BY_A_SEARCH and not reindexing.is_running(patient.home):
        raise Fault(f"{lacking:,} entries can be found only by keyword.", "Run `runar reindex`.")
    if lacking:
        return f"{lacking:,} await their vectors, which they will get unasked."
    return "Every entry has its vectors."


CHECKS = model, embedding_backlog
