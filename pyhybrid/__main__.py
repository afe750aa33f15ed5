"""`pyhybrid COMMAND` is `python -m pyhybrid.COMMAND`."""

import importlib
import sys

from pyhybrid.errors import unknown_choice

COMMANDS = ("train", "predict", "prepare", "export", "search", "study", "doctor")


def main() -> int:
    name, *argv = sys.argv[1:] or ["--help"]
    if name in COMMANDS:
        return importlib.import_module(f"pyhybrid.{name}").main(argv)
    if name == "--version":
        from importlib.metadata import version

        print(f"pyhybrid {version('pyhybrid')}, torch {version('torch')}")
        return 0
    if name not in ("-h", "--help"):
        print("error:", unknown_choice("command", name, COMMANDS), file=sys.stderr)
        return 1
    print("usage: pyhybrid [--version] COMMAND [--help] ...\n")
    for command in COMMANDS:
        print(f"  {command:9}{importlib.import_module(f'pyhybrid.{command}').__doc__}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
