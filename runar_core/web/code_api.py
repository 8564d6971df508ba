"""The code graph."""

from runar_core.graph import viewing
from runar_core.graph.answers import Asking
from runar_core.graph.opening import Graph, required
from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.web.endpoint import Arguments, reads


class Search(Arguments, kw_only=True):
    query: str = ""


class Named(Arguments, kw_only=True):
    file: str
    line: int
    name: str


def _graph(memory: Memory, arguments: Arguments) -> Graph:
    return required(memory.home, memory.checkout, arguments.project and memory.project(arguments.project))


@reads
def code_state(memory: Memory, arguments: Arguments) -> object:
    """Apart from the rest, since it takes a look at every file."""
    with Asking(memory, arguments.project) as asking:
        return asking.status().facts


@reads
def city(memory: Memory, arguments: Arguments) -> object:
    with _graph(memory, arguments) as graph:
        return viewing.city(graph)


@reads
def symbols(memory: Memory, arguments: Search) -> object:
    with _graph(memory, arguments) as graph:
        return viewing.found(graph, arguments.query)


@reads
def symbol(memory: Memory, arguments: Named) -> object:
    with _graph(memory, arguments) as graph:
        gate = Gate.of(memory, arguments.project)
        return viewing.card(graph, gate, arguments.file, arguments.line, arguments.name)
