"""Train a model, alone or under mpirun. With no data, on the bundled QM9 sample."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, run_command
from pyhybrid.options import parse_settings
from pyhybrid.settings import schema
from pyhybrid.training.fit import fit


def _train(argv: Sequence[str] | None) -> None:
    parser = Parser("train", __doc__)
    own = parser.add_argument_group("fine-tuning and logging")  # Listed after the usual options.
    own.add_argument("--from", dest="start_from", metavar="RUN", help=_help("start_from"))
    for name in ("freeze", "tensorboard"):
        key = f"training.{name}"
        own.add_argument(f"--{name}", dest=key, action="store_true", default=None, help=_help(key))
    fit(**parse_settings(parser, argv, {"ensemble": "ensemble"}))


def _help(key: str) -> str:
    return schema()[key].metadata["description"]


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _train(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
