"""Every check, in the order in which a person should mend them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from runar_core.doctor import databases, embeddings, graph, machine, syncing, tools
from runar_core.doctor.examining import Check, Patient, Result


def examine(timeout_s: float, *, only_databases: bool) -> list[Result]:
    with Patient(timeout_s, thorough=only_databases) as patient:

        def named(functions: Iterable[Callable[[Patient], str]]) -> dict[str, Check]:
            """People see a check under its function's name, so renaming one changes the output."""
            return {function.__name__.replace("_", "-"): partial(function, patient) for function in functions}

        def groups() -> Iterator[dict[str, Check]]:
            """Each is drawn up in its turn, so that a fault shows first under the check that is about it."""
            yield named(databases.CHECKS if only_databases else (*machine.CHECKS, *databases.CHECKS))
            if not only_databases:
                yield syncing.remote_checks(patient) | named(syncing.CHECKS)
                yield tools.editor_checks(patient) | named((*tools.CHECKS, *embeddings.CHECKS, *graph.CHECKS))

        return [patient.examine(name, check) for group in groups() for name, check in group.items()]
