"""Finding, reading and changing entries."""

import re
from typing import Annotated, Any, Literal

import msgspec

from runar_core.curator.quoting import shortened
from runar_core.errors import RunarError, explain
from runar_core.memory import dates, edges, events, reading, stored, versions, writing
from runar_core.memory.differences import revealed, side_by_side
from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.memory.stored import Stored, version_name
from runar_core.memory.writing import Changes, Outcome
from runar_core.search import searching
from runar_core.search.filters import Filters
from runar_core.sharing.policy import LOCAL_ONLY, destination
from runar_core.web import markdown
from runar_core.web.endpoint import Arguments, reads, writes

_MOST_VERSIONS = 100
_LATEST_DATE_US = 2 * 10**17  # A date past the year 9999 cannot be written.


class Find(Arguments, kw_only=True):
    query: str = ""
    type: str | None = None
    author: str | None = None
    tags: str | None = None
    maturity: str | None = None
    hidden: bool = False
    limit: Annotated[int, msgspec.Meta(ge=1, le=2_000)] = 40

    @property
    def filters(self) -> Filters:
        return Filters(self.type, self.tags, self.author, maturity=self.maturity)

    def page(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return {"entries": rows[: self.limit], "more": len(rows) > self.limit}


class Reference(msgspec.Struct):
    scope: str
    id: str
    version: str | None = None
    """The one that the person was shown."""

    def stored(self, memory: Memory) -> Stored:
        return stored.at(memory, self.scope, self.id, self.version)


class Past(Reference, kw_only=True):
    past: str


class Save(Arguments, kw_only=True):
    changes: Changes
    private: bool = False


class Edit(Reference, kw_only=True):
    changes: Changes


class Act(msgspec.Struct):
    action: Literal["verify", "forget", "restore"]
    entries: list[Reference]


def listed(one: Stored, snippet: str | None = None) -> dict[str, Any]:
    facts = one.exported()
    kept = "id", "projectId", "private", "title", "type", "author", "tags", "verified", "updatedAt"
    place = {"scope": one.row.scope, "version": version_name(one.row.nonce)}
    plain = re.sub(r"\*\*|`+", "", shortened(snippet or one.entry.content, 200))
    return {key: facts[key] for key in kept} | place | {"snippet": plain}


def told(outcome: Outcome) -> dict[str, Any]:
    similar = [other.entry.title for other, (relation, _) in outcome.similar if relation == "contradicts"]
    return listed(outcome.stored) | {"status": outcome.status, "note": outcome.note, "contradicts": similar}


@reads
def entries(memory: Memory, arguments: Find) -> object:
    """The newest; or with `hidden`, the newest that agents do not see."""
    asked = arguments.gate(memory), arguments.filters, arguments.limit + 1
    if arguments.hidden:
        return arguments.page([listed(one) | {"hidden": why} for one, why in reading.hidden(*asked)])
    return arguments.page(list(map(listed, reading.newest(*asked))))


@reads
def search(memory: Memory, arguments: Find) -> object:
    gate = arguments.gate(memory)
    found = searching.search(gate, arguments.query, arguments.filters, arguments.limit + 1, typing=True)
    return arguments.page([listed(hit.stored, hit.snippet) for hit in found.hits]) | {"note": found.note}


@reads
def entry(memory: Memory, arguments: Reference) -> object:
    one = stored.at(memory, arguments.scope, arguments.id)
    gate, remote = Gate.of(memory, one.project), destination(memory.replica, one.row.scope)
    [standing] = events.standings(memory, [one])
    past = versions.past_versions(memory, one)[:_MOST_VERSIONS]
    links = edges.links_of(gate, one, hidden_too=True)
    hidden = None if gate.passing([one.row]) else reading.why_hidden(gate, one)
    # The form edits the text as it is; the page shows what would be invisible in any that awaits a person's word.
    legible = str if one.entry.verified and hidden != "held" else revealed
    return (one.exported() | listed(one) | standing.described()) | {
        "markdown": markdown.tree(legible(one.entry.content)),
        "legible": {
            "title": legible(one.entry.title),
            "reason": legible(one.entry.reason or ""),
            "topicKey": legible(one.entry.topic_key or ""),
            "tags": list(map(legible, one.entry.tags)),
            "paths": list(map(legible, one.entry.paths)),
        },
        "hidden": hidden,
        "remote": None if remote == LOCAL_ONLY else remote,
        "fadesAt": standing.fades_us and dates.from_us(min(standing.fades_us, _LATEST_DATE_US)),
        "history": [{key: old[key] for key in ("version", "cause", "author", "updatedAt")} for old in past],
        "links": [listed(link.other) | {"link": link.type, "direction": link.direction} for link in links],
    }


@reads
def compared(memory: Memory, arguments: Past) -> object:
    one = stored.at(memory, arguments.scope, arguments.id)
    return side_by_side(versions.past_version(memory, one, arguments.past).entry, one.entry)


@writes
def save(memory: Memory, arguments: Save) -> object:
    return told(writing.save(memory, arguments.changes, project=arguments.project, private=arguments.private))


@writes
def edit(memory: Memory, arguments: Edit) -> object:
    return told(writing.edit(memory, arguments.stored(memory), arguments.changes))


@writes
def bring_back(memory: Memory, arguments: Past) -> object:
    return told(writing.restore(memory, arguments.stored(memory), arguments.past))


@writes
def act(memory: Memory, arguments: Act) -> object:
    """One that fails does not stop the others."""
    done, errors = [], []
    for reference in arguments.entries:
        try:
            done.append(told(getattr(writing, arguments.action)(memory, reference.stored(memory))))
        except RunarError as error:
            errors.append(explain(error))
    return {"done": done, "errors": errors}
