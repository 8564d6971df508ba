"""Times import, push and bootstrap as whole commands, beside PouchDB and a bare COPY."""

import json
import os
import shutil
import statistics
import sys
from collections import deque

from benchmarks.harness import (
    PROJECT,
    Laptop,
    argument_parser,
    bare_python_s,
    check,
    median_s,
    private_store,
    scratch,
    show,
    timed,
    write_notes,
)
from benchmarks.pouchdb import couchdb

# A process of its own, like the commands that it is the floor for.
COPY = """
import sys, psycopg
with psycopg.connect(sys.argv[1]) as connection, open(sys.argv[2], "rb") as file:
    connection.execute("DROP TABLE IF EXISTS floor; CREATE TABLE floor (line text)")
    with connection.cursor().copy("COPY floor FROM STDIN (FORMAT csv, QUOTE e'\\\\x01', DELIMITER e'\\\\x02')") as copy:
        while block := file.read(1 << 20):
            copy.write(block)
"""


def one_round(folder, url, workspace, file, count, probe):
    first, second = Laptop(folder / "first"), Laptop(folder / "second")

    def settled(laptop, *arguments):
        os.sync()  # So that no step pays for the writes of the one before.
        return laptop.run(*arguments)

    runs = {"import": settled(first, "import", file, "-p", PROJECT)}
    first.run("sync", "init", url, "--workspace", workspace, "--manual", "--share", PROJECT)
    runs["push"] = settled(first, "sync", "push")
    second.run("sync", "init", url, "--workspace", workspace, "--manual")
    runs["bootstrap"] = settled(second, "sync", "bootstrap")
    search = second.run("search", "-p", PROJECT, "--limit", "50", " " + probe["title"])
    done = runs["import"].json["imported"], runs["push"].json["pushed"], runs["bootstrap"].json["pulled"]
    check(done == (count,) * 3, f"{done} of {count} notes arrived")
    check(probe["id"] in [hit["id"] for hit in search.json["results"]], "the last note was not found")
    small = {
        "first search after bootstrap": search.seconds,
        "pull with nothing new": median_s(lambda: second.run("sync", "pull"), 7),
        "get": median_s(lambda: second.run("get", probe["id"])),
    }
    for laptop in first, second:
        shutil.rmtree(laptop.home)
    return runs, small


def measure(folder, url, options, count, rounds, peer):
    """The median rate of each step."""
    file = write_notes(folder / "notes.jsonl", options.texts, count, options.ordered_ids)
    with file.open(encoding="utf-8") as lines:
        probe = json.loads(deque(lines, maxlen=1)[0])
    results, peer_results = [], []
    for number in range(rounds):
        results.append(one_round(folder, url, f"bench_{count}_{number}", file, count, probe))
        if peer:
            with couchdb(peer, folder) as pouchdb:
                peer_results.append(pouchdb.replicate(file))
    print(f"\n{count:,} notes, median of {rounds}")
    rates = {}
    for step in results[0][0]:
        rates[step] = count / statistics.median(runs[step].seconds for runs, _ in results)
        peak_mb = max(runs[step].peak_mb for runs, _ in results)
        show(step, f"{rates[step]:,.0f}/s, {peak_mb:.0f} MB", "under 200 MB")
    floor = count / median_s(lambda: timed(sys.executable, "-c", COPY, url, file), 3)
    show("bare COPY", f"{floor:,.0f}/s", f"push is {rates['push'] / floor:.2f} of it")
    for step, theirs in (("push", "push_s"), ("bootstrap", "pull_s")) if peer else ():
        rate = count / statistics.median(result[theirs] for result in peer_results)
        show(f"{step} against PouchDB's {rate:,.0f}/s", f"{rates[step] / rate:.1f}x", "at least 8x")
    show("import against bootstrap", f"{rates['import'] / rates['bootstrap']:.2f}", "at least 0.5")
    bare_s = bare_python_s()
    for step in results[0][1]:
        seconds = statistics.median(small[step] for _, small in results)
        show(step, f"{seconds * 1000:.0f} ms, {seconds / bare_s:.1f}x Python", "at most 4x" * (step == "get"))
    return rates


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[50_000, 500_000])
    parser.add_argument("--rounds", type=int, default=3, help="at the first size; the others get one")
    parser.add_argument("--ordered-ids", action="store_true", help="rather than random ones; PouchDB's best case")
    options = parser.parse_args()
    with scratch() as folder, private_store(folder) as url:
        first, *larger = options.sizes
        base = measure(folder, url, options, first, options.rounds, options.peers)
        for count in larger:
            for step, rate in measure(folder, url, options, count, 1, None).items():
                show(f"{step} rate against that at {first:,}", f"{rate / base[step]:.2f}", "at least 0.67")


if __name__ == "__main__":
    main()
