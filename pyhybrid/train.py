"""Train a model, alone or under mpirun. With no data, on the bundled QM9 sample."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, run_command
from pyhybrid.options import parse_settings
from pyhybrid.training.fit import fit


def _train(argv: Sequence[str] | None) -> None:
    parser = Parser("train", __doc__)
    fit(**parse_settings(parser, argv))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _train(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
