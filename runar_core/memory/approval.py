"""A project's choice to show nothing until a person has verified it. It is a synced row, so it binds the team."""

from runar_core.memory.memory import Memory
from runar_core.memory.projects import family
from runar_core.memory.records import POLICIES, Policy
from runar_core.memory.scopes import project_of, sides

_ID = "policy"


def strict_scopes(memory: Memory) -> set[str]:
    """Merged projects are read as one, so the choice covers each of their names."""
    rows = (row for row in memory.replica.find(POLICIES, _ID) if row.body)
    strict = (project_of(row.scope) for row in rows if POLICIES.decode(row.body).require_approval)
    return {side for project in strict for name in family(memory, project) for side in sides(name)}


def require_approval(memory: Memory, project: str, required: bool) -> None:
    with memory.replica.write() as write:
        for name in family(memory, project):
            write.save(POLICIES, name, _ID, Policy(required))
