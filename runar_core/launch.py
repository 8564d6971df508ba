"""Where `runar` starts. A hook runs at each prompt, so it is picked out before click is imported."""

import sys

from runar_core.hooks import running


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    if name in running.HOOKS and not {"-h", "--help", "--json"}.intersection(arguments):
        running.run(name, arguments)
    from runar_core.cli.main import main as run_command

    run_command()
