"""A project's choice to show nothing until a person has verified it. It is a synced row, so it binds the team."""

from runar_core.memory.memory import Memory
from runar_core.memory.records import POLICIES, Policy
from runar_core.memory.scopes import project_of, sides

_ID = "policy"


def strict_scopes(memory: Memory) -> set[str]:
    rows = (row for row in memory.replica.find(POLICIES, _ID) if row.body)
    return {side for row in rows if POLICIES.decode(row.body).require_approval for side in sides(project_of(row.scope))}


def require_approval(memory: Memory, project: str, required: bool) -> None:
    with memory.replica.write() as write:
        write.save(POLICIES, project, _ID, Policy(required))
