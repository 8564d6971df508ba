"""Which scopes a read of a project covers, and merging two projects."""

from runar_core.errors import RunarError
from runar_core.memory.cleaning import check_name
from runar_core.memory.memory import Memory
from runar_core.memory.records import ALIASES, Alias
from runar_core.memory.scopes import GLOBAL, project_of, sides
from runar_core.sharing.policy import remote_of
from runar_sync import links

_ALIAS_ID = "alias"


def family(memory: Memory, project: str) -> list[str]:
    """The project, and those merged with it either way."""
    replica = memory.replica
    pairs = [(row.scope, ALIASES.decode(row.body).into) for row in replica.find(ALIASES, _ALIAS_ID) if row.body]
    # A teammate's alias must not open a project that is not shared with them.
    pairs = [
        pair for pair in pairs if GLOBAL not in pair and remote_of(replica, pair[0]) == remote_of(replica, pair[1])
    ]
    names = [project]
    for name in names:
        names += {other for pair in pairs if name in pair for other in pair}.difference(names)
    return names


def scopes_read(memory: Memory, project: str, *, with_global: bool = True) -> list[str]:
    names = dict.fromkeys((*family(memory, project), *([GLOBAL] if with_global else [])))
    return [scope for name in names for scope in sides(name)]


def known(memory: Memory) -> set[str]:
    """For a person: each project that has rows or a link."""
    return set(map(project_of, links.scopes(memory.replica)))


def merge(memory: Memory, old: str, new: str, *, dry_run: bool = False) -> list[str]:
    """Moves no rows: from now on a read of either covers both. Returns the projects that are then one."""
    old, new = (check_name("project's name", memory.project(name)) for name in (old, new))
    if GLOBAL in (old, new) or old == new:
        raise RunarError("A merge takes two different projects, neither of them global; see `runar project list`.")
    if remote_of(memory.replica, old) != remote_of(memory.replica, new):
        raise RunarError(f"{old} and {new} do not go to the same remote; share or unshare one of them first.")
    with memory.replica.write() as write:
        olds, news = family(memory, old), family(memory, new)
        if not dry_run and new not in olds:
            # A project has one alias, so the family's free one is used.
            free = next((name for name in olds if not memory.replica.get(ALIASES, name, _ALIAS_ID)), old)
            write.save(ALIASES, free, _ALIAS_ID, Alias(new))
    return sorted({*olds, *news})
