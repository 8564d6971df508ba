"""`muninn_verify`. An agent cannot verify, so it asks the person: at once if the client can, else in `runar review`."""

from runar_core.mcp.entry_tools import ById, named
from runar_core.mcp.tool import Question, tool
from runar_core.memory import review, writing
from runar_core.memory.differences import revealed
from runar_core.memory.memory import Memory
from runar_core.memory.stored import version_name

_MAX_SHOWN = 4_000
"""A person cannot vouch for more text than a dialog shows."""


@tool(core=True)
def muninn_verify(memory: Memory, arguments: ById) -> object:
    """Ask the person to confirm that an entry is true."""
    stored = named(memory, arguments)
    entry = stored.entry
    if entry.verified:
        return {"id": stored.id, "status": "verified"}

    def answered(agreed: bool | None) -> object:
        if agreed:
            outcome = writing.verify(memory, stored, person_agreed=True)
            return {"id": outcome.stored.id, "status": outcome.status}
        if agreed is False:
            return {"id": stored.id, "status": "declined"}
        review.request_verification(memory, stored)
        return {"id": stored.id, "status": "queued", "note": "It stays proposed until the person runs `runar review`."}

    replaces = f"It would replace the verified entry {entry.replaces}.\n" if entry.replaces else ""
    reason = f"\n\nReason: {entry.reason}" if entry.reason else ""
    message = f"Is this true? The team's agents will rely on it.\n{replaces}\n{entry.title}\n\n{entry.content}{reason}"
    if len(message := revealed(message)) > _MAX_SHOWN:
        return answered(None)
    return Question(message, version_name(stored.row.nonce), answered)
