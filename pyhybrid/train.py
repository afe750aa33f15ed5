"""Train a model, alone or under mpirun. With no data, on the bundled QM9 sample."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, parse_assignments, run_command
from pyhybrid.settings import SHORTCUTS, schema
from pyhybrid.training.fit import fit


def _train(argv: Sequence[str] | None) -> None:
    parser = Parser("train", __doc__)
    parser.add_argument("config", nargs="?", metavar="CONFIG.yaml", help="options override it")
    parser.add_argument(
        "--target",
        dest="targets",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="columns, frame keys or per-atom arrays to learn",
    )
    for name in ("data", "out", "seed", *SHORTCUTS):
        field = schema()[SHORTCUTS.get(name, name)]
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=int if field.type in (int, int | None) or name == "scheme" else str,
            help=field.metadata["description"]
            + f" (default: {field.default})" * (field.default is not None),
        )
    parser.add_argument("--resume", action="store_true", help="continue the run in --out")
    parser.add_set_option()
    options = {name: value for name, value in vars(parser.parse(argv)).items() if value is not None}
    assignments = parse_assignments(options.pop("set"))
    fit(**options | assignments)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _train(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
