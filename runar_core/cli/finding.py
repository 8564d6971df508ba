"""`search`, `list` and `stats`."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from runar_core.cli.output import COUNT, TextCommand, counted, json_option, print_json, print_table, project_option, say
from runar_core.memory import dates, reading
from runar_core.memory.gate import Gate
from runar_core.memory.memory import Memory
from runar_core.memory.stored import Stored, short_id
from runar_core.search import searching
from runar_core.search.filters import Filters


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--type", help="Only entries of this type."),
        click.option("--tags", metavar="A,B", help="Only entries with all of these tags."),
        click.option("--author", help="Only entries whose author's name holds this."),
        click.option("--path", help="Only entries about this file or folder."),
        click.option("--since", help="Only entries changed since a date, or within an age such as 7d."),
        click.option("--all-projects", is_flag=True, help="Look in every project."),
        project_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def print_entries(memory: Memory, entries: Sequence[tuple[Stored, str]], all_projects: bool) -> None:
    """Each entry comes with a line to show under its title."""
    now_us = memory.replica.now_us()
    rows = [
        (
            short_id(memory, stored.id),
            *([stored.project] if all_projects else []),
            stored.entry.type,
            "verified" if stored.entry.verified else "proposed",
            dates.age(stored.entry.updated_at, now_us),
            (stored.entry.title, detail),
        )
        for stored, detail in entries
    ]
    headings = ("ID", *(["Project"] if all_projects else []), "Type", "Trust", "Changed", "Title")
    print_table(headings, rows, wide=("Title", "Project"))


def say_nothing_found(memory: Memory, project: str | None, all_projects: bool) -> None:
    say(
        "Nothing found." if all_projects else f"Nothing found in {memory.project(project)}; --all-projects looks wider."
    )


@click.command(cls=TextCommand)
@click.argument("query", nargs=-1)
@click.option("--limit", type=COUNT, default=10, show_default=True, help="The most results to show.")
@filter_options
def search(
    query: Sequence[str], limit: int, all_projects: bool, project: str | None, as_json: bool, **filters: Any
) -> None:
    """Find entries in a project and in global."""
    with Memory() as memory:
        gate = Gate.of(memory, project, everywhere=all_projects)
        found = searching.search(gate, " ".join(query), Filters(**filters), limit)
        if as_json:
            print_json({"mode": found.mode, "results": [hit.described() for hit in found.hits]})
        elif found.hits:
            print_entries(memory, [(hit.stored, hit.snippet) for hit in found.hits], all_projects)
        else:
            say_nothing_found(memory, project, all_projects)


@click.command("list")
@click.option("--limit", type=COUNT, default=20, show_default=True, help="The most entries to show.")
@click.option("--hidden", is_flag=True, help="List instead what is forgotten, held, superseded or doubtful.")
@filter_options
def list_entries(
    limit: int, hidden: bool, all_projects: bool, project: str | None, as_json: bool, **filters: Any
) -> None:
    """List the newest entries."""
    with Memory() as memory:
        gate = Gate.of(memory, project, everywhere=all_projects)
        if hidden:
            entries = reading.hidden(gate, Filters(**filters), limit)
        else:
            entries = [(stored, "") for stored in reading.newest(gate, Filters(**filters), limit)]
        if as_json:
            print_json({"entries": [stored.exported() | ({"hidden": why} if why else {}) for stored, why in entries]})
        elif entries:
            print_entries(memory, entries, all_projects)
        else:
            say_nothing_found(memory, project, all_projects)


@click.command()
@click.option("-p", "--project", help="One project and global, rather than all.")
@json_option
def stats(project: str | None, as_json: bool) -> None:
    """Count entries by project and by type."""
    with Memory() as memory:
        counts = reading.stats(Gate.of(memory, project, everywhere=True))
    if as_json:
        print_json(counts)
        return
    entries, sessions = counted(counts["entries"], "entry", "entries"), counted(counts["sessions"], "session")
    say(f"{entries} ({counts['verified']:,} verified), and {sessions}.")
    for heading in "Project", "Type":
        if group := counts[f"by{heading}"]:
            say()
            print_table((heading, "Entries"), ((name, f"{count:,}") for name, count in group.items()))
