"""Times each hook as a whole process, in a git repository and with a settings file, against a bare Python."""

import json
import statistics
import subprocess
import time

from benchmarks.harness import PROJECT, RUNAR, Laptop, argument_parser, bare_python_s, check, notes, scratch, show
from benchmarks.reading import FILES, make_repository, records

CALLS = 21
TARGETS = {"context": 6, "nudge": 3, "hint": 3, "save-ack": 3}


def hook_s(laptop, name, payload):
    """The seconds that it took, and whether it had something to say."""
    start = time.perf_counter()
    done = subprocess.run(
        [RUNAR, name], input=json.dumps(payload).encode(), env=laptop.environment, capture_output=True
    )
    seconds = time.perf_counter() - start
    check(done.returncode == 0 and not done.stderr, f"{name} failed: {done.stderr.decode()}")
    return seconds, bool(done.stdout)


def measure(folder, texts, entries):
    folder.mkdir()
    make_repository(folder)
    laptop = Laptop(folder.with_suffix(".home"))
    with (path := folder.with_suffix(".jsonl")).open("w", encoding="utf-8") as file:
        for kind, data in records(texts, entries, entries, []):
            file.write(json.dumps({"kind": kind, "data": data}) + "\n")
    laptop.run("import", path, "-p", PROJECT)
    (laptop.home / ".env").write_text("RUNAR_AUTHOR=benchmark\n")
    prompts = [note["title"] for note in notes(texts, CALLS)]
    bare_s = bare_python_s()
    show(f"{entries:,} entries: bare Python", f"{bare_s * 1000:.0f} ms")
    for name, target in TARGETS.items():
        payloads = (
            {
                "hook_event_name": "Event",
                "session_id": f"start{call}" if name == "context" else "work",
                "cwd": str(folder),
                "prompt": prompt,
                "tool_input": {"file_path": str(folder / FILES[call])},
            }
            for call, prompt in enumerate(prompts)
        )
        times, answers = zip(*(hook_s(laptop, name, payload) for payload in payloads), strict=True)
        check(name != "context" or all(answers), "a briefing was missing")
        median = statistics.median(times)
        what = f"  {name} ({sum(answers)} of {CALLS} added text)"
        show(what, f"{median * 1000:.0f} ms, {median / bare_s:.1f}x", f"at most {target}x at 10,000")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--entries", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    with scratch() as folder:
        for entries in arguments.entries:
            measure(folder / f"project{entries}", arguments.texts, entries)


if __name__ == "__main__":
    main()
