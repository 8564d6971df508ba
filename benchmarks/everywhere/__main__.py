"""Times every command, MCP tool, hook and web endpoint at several sizes, and lists the slowest and the worst-scaling.

python -m benchmarks.everywhere [--entries N...]
"""

import argparse
import shutil

from benchmarks.everywhere import operations, site
from benchmarks.everywhere.timing import measure
from benchmarks.harness import private_store, scratch

LISTED = 15
WHOLE = {*(f"runar {line}" for line in operations.WHOLE), operations.UNSENT, "web export", "mcp huginn_benchmark"}


def print_table(title, names, runs):
    print(f"\n{title:<56}" + "".join(f"{entries:>12,}" for entries in runs) + "      growth")
    for name in names:
        times = [seconds[name] for seconds in runs.values()]
        print(
            f"{name[:55]:<56}"
            + "".join(f"{one * 1000:>9,.0f} ms" for one in times)
            + f"{times[-1] / times[0]:>11,.1f}x"
        )


def report(runs):
    smallest, largest = runs[min(runs)], runs[max(runs)]
    interactive = [name for name in largest if name not in WHOLE]
    print_table("Everything interactive", interactive, runs)
    print_table("What must read or write everything", [name for name in largest if name in WHOLE], runs)
    print_table("The slowest", sorted(interactive, key=largest.get, reverse=True)[:LISTED], runs)
    by_growth = sorted(interactive, key=lambda name: largest[name] / smallest[name], reverse=True)
    print_table("The worst-scaling", by_growth[:LISTED], runs)
    print("\nNot timed: " + "; ".join(f"{name} ({why})" for name, why in operations.NOT_TIMED.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--entries", type=int, nargs="+", default=[1_000, 100_000, 1_000_000])
    runs = {}
    with scratch() as folder, private_store(folder) as url:
        texts = site.write_texts(folder / "texts")
        for entries in sorted(parser.parse_args().entries):
            laptop = site.build(folder, texts, entries)
            runs[entries] = measure(laptop, site.Blanks(laptop, texts), url, f"w{entries}")
            shutil.rmtree(laptop.home)
            print(f"Timed {len(runs[entries])} operations at {entries:,} entries.", flush=True)
    report(runs)


if __name__ == "__main__":
    main()
