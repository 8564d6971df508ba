"""The tools that build and ask the code graph."""

import os
from collections.abc import Callable
from typing import Annotated

from runar_core.checkout import Checkout
from runar_core.errors import RunarError
from runar_core.graph import reports
from runar_core.graph.answers import Answer, Asking
from runar_core.graph.facts import DEBT_KINDS, KINDS
from runar_core.graph.locating import root_for
from runar_core.graph.opening import required
from runar_core.mcp.tool import MAX_RESULT_CHARACTERS, Arguments, about, shrunk, tool
from runar_core.memory import cleaning
from runar_core.memory.gate import Gate, allowed_project
from runar_core.memory.memory import Memory

_MOST = 200


class Crawl(Arguments, kw_only=True):
    project_path: str | None = None
    mode: Annotated[str, about("auto, full or incremental")] = "auto"
    focus: Annotated[str | None, about("Only this subfolder")] = None
    deep: bool = True


class Recrawl(Arguments, kw_only=True):
    file_path: str


class Formatted(Arguments, kw_only=True):
    format: Annotated[str, about("text or json")] = "text"


class Search(Formatted, kw_only=True):
    query: str
    label: Annotated[str | None, about(", ".join(KINDS))] = None
    limit: int = 20


class Card(Formatted, kw_only=True):
    symbol: Annotated[str, about("name, Class.name or file:line")]


class Trace(Formatted, kw_only=True, rename={"from_": "from", "project_id": "projectId"}):
    from_: str
    direction: Annotated[str, about("callers (default) or callees")] = "callers"
    depth: Annotated[int, about("Default 2, at most 5")] = 2
    limit: int = 50


class Debt(Arguments, kw_only=True):
    type: Annotated[str | None, about(", ".join(DEBT_KINDS))] = None


class Benchmark(Arguments, kw_only=True):
    mode: Annotated[str, about("quick or full")] = "quick"


def _asked(memory: Memory, arguments: Arguments, question: Callable[[Asking], Answer]) -> object:
    as_text = (
        isinstance(arguments, Formatted) and cleaning.one_of("format", arguments.format, ("text", "json")) == "text"
    )
    with Asking(memory, arguments.project_id) as asking:
        answer = question(asking)
    if not as_text:
        return shrunk(answer.facts, "a narrower question, or the `runar` command")
    if len(text := answer.text) > MAX_RESULT_CHARACTERS:
        kept = text[: MAX_RESULT_CHARACTERS - 100].rpartition("\n")[0]
        return f"{kept}\n{text.count(chr(10), len(kept))} more lines did not fit; ask a narrower question."
    return text


def _bounded(limit: int) -> int:
    return min(max(limit, 1), _MOST)


@tool()
def huginn_crawl(memory: Memory, arguments: Crawl) -> object:
    """Build the code graph, or bring it up to date."""
    from runar_core.graph import crawling

    path = os.path.join(memory.checkout.folder, arguments.project_path or "")
    if not os.path.isdir(path):
        raise RunarError("projectPath is not a folder; leave it out for this repository.")
    root = root_for(memory.home, path)
    # An agent may not read another project's code by crawling it under this one's name.
    own = allowed_project(memory, Checkout(root).project)
    project = cleaning.check_name("project's name", allowed_project(memory, arguments.project_id or own))
    mode = cleaning.one_of("mode", arguments.mode, crawling.MODES)
    with crawling.open_for_crawl(memory.home, root) as graph:
        done = crawling.refresh(
            graph, mode, within=crawling.part(root, arguments.focus), deep=arguments.deep, project=project
        )
        return done._asdict() | reports.status(graph)


@tool()
def huginn_recrawl_file(memory: Memory, arguments: Recrawl) -> object:
    """Take one changed or deleted file into the code graph."""
    from runar_core.graph import crawling

    project = arguments.project_id and allowed_project(memory, arguments.project_id)
    with required(memory.home, memory.checkout, project) as found:
        root = found.root
    here = os.path.join(memory.checkout.folder, arguments.file_path)
    with crawling.open_for_crawl(memory.home, root) as graph:
        within = crawling.part(root, here if os.path.lexists(here) else arguments.file_path)
        return crawling.refresh(graph, within=within)._asdict()


@tool(read_only=True)
def huginn_status(memory: Memory, arguments: Arguments) -> object:
    """What the code graph covers, and whether it is current."""
    return _asked(memory, arguments, Asking.status)


@tool(read_only=True)
def huginn_search_graph(memory: Memory, arguments: Search) -> object:
    """Find functions, classes and types by name."""
    return _asked(
        memory, arguments, lambda asking: asking.search(arguments.query, arguments.label, _bounded(arguments.limit))
    )


@tool(read_only=True)
def huginn_symbol(memory: Memory, arguments: Card) -> object:
    """A symbol's definition, callers and callees, and the team's memories of it."""
    return _asked(memory, arguments, lambda asking: asking.symbol(arguments.symbol, 15))


@tool(read_only=True)
def huginn_trace(memory: Memory, arguments: Trace) -> object:
    """Follow calls to or from a symbol. Only calls with evidence are edges."""
    reach = arguments.direction.strip().lower(), arguments.depth, _bounded(arguments.limit)
    return _asked(memory, arguments, lambda asking: asking.trace(arguments.from_, *reach))


@tool(read_only=True)
def huginn_architecture(memory: Memory, arguments: Arguments) -> object:
    """Modules, entry points, dependencies, cycles, hot spots and patterns."""
    return _asked(memory, arguments, Asking.architecture)


@tool(read_only=True)
def huginn_techdebt(memory: Memory, arguments: Debt) -> object:
    """TODO, FIXME, HACK and XXX comments."""
    return _asked(memory, arguments, lambda asking: asking.debt(arguments.type, 60))


@tool(read_only=True)
def huginn_benchmark(memory: Memory, arguments: Benchmark) -> object:
    """Score search on this project's own entries."""
    from runar_core.curator.scoring import SAMPLE, score

    mode = cleaning.one_of("mode", arguments.mode, list(SAMPLE))
    return score(Gate.of(memory, arguments.project_id), mode, lambda step, share: None)
