"""Scores `muninn_search`, with default settings, on labelled sets.

Queries are split by the parity of their id's CRC-32. The ranking's weights were chosen on the even half only.
"""

import json
import statistics
import zlib
from pathlib import Path

from benchmarks.harness import Laptop, argument_parser, check, read_lines, scratch
from benchmarks.mcp_client import muninn

HALVES = {"tuning": (0,), "held-out": (1,), "all": (0, 1)}


def ask(laptop, queries, mode):
    """For each query, its half and its reciprocal rank."""
    with muninn(laptop) as server:
        for query in queries:
            found = server.call("muninn_search", query=query["query"], projectId=query["scope"])
            check(found["mode"] == mode, f"the search was by {found['mode']}")
            ranks = [rank for rank, hit in enumerate(found["results"], 1) if hit["id"] in query["relevant"]]
            yield zlib.crc32(query["id"].encode()) % 2, 1 / ranks[0] if ranks else 0


def load(laptop, folder, documents):
    lines = ({"projectId": document["scope"], **document} for document in read_lines(documents))
    (folder / "lines.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    laptop.run("import", folder / "lines.jsonl")
    laptop.run("reindex")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="keep the homes here, so that a second run embeds nothing")
    parser.add_argument("--halves", nargs="+", choices=HALVES, default=list(HALVES))
    options = parser.parse_args()
    scores = {"hybrid": {}, "keyword": {}}
    with scratch() as folder:
        (homes := (options.keep or folder).resolve()).mkdir(exist_ok=True)
        for documents in sorted(options.texts.glob("*/docs.jsonl")):
            name, queries = documents.parent.name, read_lines(documents.with_name("queries.jsonl"))
            load(Laptop(homes / name, RUNAR_EMBEDDINGS="local"), folder, documents)
            for mode, provider in ("hybrid", "local"), ("keyword", "disabled"):
                scores[mode][name] = list(ask(Laptop(homes / name, RUNAR_EMBEDDINGS=provider), queries, mode))
    for half in options.halves:
        for mode, sets in scores.items():
            means = {
                name: 100 * statistics.mean(score for parity, score in results if parity in HALVES[half])
                for name, results in sets.items()
            }
            each = "  ".join(f"{name} {mean:.1f}" for name, mean in means.items())
            print(f"MRR@10 {half:<9} {mode:<8} {each}  mean {statistics.mean(means.values()):.1f}")


if __name__ == "__main__":
    main()
