"""Sessions, workflows, charts and sync."""

from typing import Any

import msgspec

from runar_core import background
from runar_core.graph.opening import crawls
from runar_core.memory import census, projects, writing
from runar_core.memory import sessions as work
from runar_core.memory.gate import Gate
from runar_core.memory.learning import HALF_LIFE_DAYS
from runar_core.memory.memory import Memory
from runar_core.memory.records import TYPES
from runar_core.memory.stored import exported
from runar_core.memory.writing import Changes
from runar_core.sharing import autosync
from runar_core.sharing.status import status
from runar_core.web.endpoint import Arguments, reads, writes
from runar_core.web.entry_api import Reference, listed, told
from runar_core.workflows import choosing, creating
from runar_core.workflows.workflow import ON_FAILURE, VARIABLE_TYPES, Workflow, from_session

_RECENT_SESSIONS = 50
_WORKFLOWS = 500
_FADING = 8


class FromSession(Arguments, kw_only=True):
    session: str


class SaveWorkflow(Arguments, kw_only=True):
    title: str
    workflow: Workflow
    private: bool = False
    entry: Reference | None = None


class Sync(msgspec.Struct):
    retry: bool = False


def choices(memory: Memory) -> dict[str, Any]:
    """What the page's menus hold."""
    crawled = {crawl.project for crawl in crawls(memory.home)}
    return {
        "projects": sorted(projects.known(memory) | crawled),
        "crawled": sorted(crawled),
        "types": TYPES,
        "maturities": list(HALF_LIFE_DAYS),
        "variableTypes": VARIABLE_TYPES,
        "onFailure": ON_FAILURE,
    }


@reads
def sessions(memory: Memory, arguments: Arguments) -> object:
    gate = arguments.gate(memory)
    active = work.active(gate)
    recent = [one for one in work.select(gate, "true", _RECENT_SESSIONS) if one not in active]
    return {
        name: [exported(one.row, one.session) | {"lastSeen": one.session.last_seen} for one in group]
        for name, group in (("active", active), ("recent", recent))
    }


@reads
def workflows(memory: Memory, arguments: Arguments) -> object:
    found = choosing.workflows(arguments.gate(memory), _WORKFLOWS)
    return [listed(one, one.entry.content.partition("## ")[0] or " ") for one in found]


@reads
def workflow(memory: Memory, arguments: Reference) -> object:
    one = arguments.stored(memory)
    return {"title": one.entry.title, "workflow": Workflow.from_content(one.entry.content), "entry": listed(one)}


@reads
def workflow_from(memory: Memory, arguments: FromSession) -> object:
    one = work.get(arguments.gate(memory), arguments.session)
    facts = exported(one.row, one.session)
    draft = {"title": one.session.goal or "", "workflow": from_session(one.session)}
    return draft | {"project": facts["projectId"], "private": facts["private"]}


@writes
def save_workflow(memory: Memory, arguments: SaveWorkflow) -> object:
    if arguments.entry:
        changes = Changes(arguments.title, creating.checked_content(arguments.workflow))
        return told(writing.edit(memory, arguments.entry.stored(memory), changes))
    gate = Gate.of(memory, arguments.project)
    return told(creating.save(gate, arguments.title, arguments.workflow, arguments.project, private=arguments.private))


@reads
def insights(memory: Memory, arguments: Arguments) -> object:
    gate = arguments.gate(memory)
    fading = list(map(listed, census.next_to_fade(gate, _FADING)))
    return census.stats(gate) | census.census(gate) | {"fading": fading}


@reads
def sync(memory: Memory, arguments: Arguments) -> object:
    autosync.revive(memory.home)
    return status(memory)


@writes
def sync_now(memory: Memory, arguments: Sync) -> object:
    """In a process of its own, as this one never talks to a store. `sync` shows how it went."""
    background.start(memory.home, "sync", "retry" if arguments.retry else "now")
    return {}
