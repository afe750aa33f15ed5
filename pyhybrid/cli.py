"""What the commands share: options, and turning a fault into one line and an exit status."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pyhybrid.config import InputConfig
from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.ranks import World, current_world
from pyhybrid.settings import parse_yaml

_SEVERAL = "for several files, give --data a folder, or a pattern in quotes such as '*.xyz'"


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(f"pyhybrid {command}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")

    def parse(self, argv: Sequence[str] | None) -> argparse.Namespace:
        argv = sys.argv[1:] if argv is None else argv
        if sum(word.partition("=")[0] == "--data" for word in argv) > 1:
            raise InputError(f"--data is given twice; {_SEVERAL}")
        arguments, unknown = self.parse_known_args(argv)
        if unknown and not unknown[0].startswith("-") and Path(unknown[0]).exists():
            raise InputError(f"{unknown[0]} is one file too many; {_SEVERAL}")
        if unknown:
            options = [name for action in self._actions for name in action.option_strings]
            raise unknown_choice("option", unknown[0].partition("=")[0], options)
        return arguments

    def add_set_option(self) -> None:
        self.add_argument(
            "--set",
            nargs="+",
            action="extend",
            default=[],
            metavar="KEY=VALUE",
            help="any setting by its dotted key, such as training.loss=mse",
        )

    def add_smiles_option(self, dest: str = "smiles_column") -> None:
        self.add_argument(
            "--smiles-column", dest=dest, metavar="NAME", help="if it is not called `smiles`"
        )

    def add_reading_options(self) -> None:
        self.add_smiles_option()
        self.add_argument("--labels", metavar="TABLE", help="a table with the model's extra inputs")
        self.add_argument("--join-column", metavar="NAME", help="that table's column of names")


def reading_settings(options: argparse.Namespace) -> InputConfig:
    return InputConfig(
        options.smiles_column, labels=options.labels, join_column=options.join_column
    )


def parse_assignments(assignments: Sequence[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}")
        values[key.strip()] = parse_yaml(value, f"--set {key}")
    return values


def run_command(command: Callable[[], object], on_all_ranks: bool = False) -> int:
    atexit.register(_skip_last_collection)
    world = World()
    try:
        world = current_world()
        with world.stop_together():
            command() if on_all_ranks else world.on_first(command)
    except (InputError, OSError, ImportError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        if world.first or not world.all_failed:
            print("error:", *cause.splitlines(), file=sys.stderr, flush=True)
        return 1
    except KeyboardInterrupt as interrupt:
        # Of nested folders, such as a committee's and a member's, the outer one's note is last.
        print("interrupted", *getattr(interrupt, "__notes__", [])[-1:], sep="; ", file=sys.stderr)
        return 130
    return 0


def _skip_last_collection() -> None:
    """Else the interpreter ends by going over all of torch's objects."""
    if "triton" not in sys.modules:  # It would list its uncollected objects as leaks.
        gc.freeze()
