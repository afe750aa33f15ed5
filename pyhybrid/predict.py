"""Predict with a trained model: one result per record of a file, in order."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.cli import Parser, reading_settings, run_command
from pyhybrid.imports import without_collection


def _predict(argv: Sequence[str] | None) -> None:
    parser = Parser("predict", __doc__)
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--data", type=Path, required=True, help="a file, folder, archive or store")
    parser.add_argument(
        "--out", type=Path, required=True, help="a .csv, .tsv, .xyz, .cif or .zip file"
    )
    parser.add_argument("--embeddings", action="store_true", help="add a vector for each graph")
    parser.add_reading_options()
    options = parser.parse(argv)

    with without_collection():
        from pyhybrid.deploy.files import predict_file
        from pyhybrid.deploy.predictor import load

    predict_file(
        load(options.run), options.data, options.out, reading_settings(options), options.embeddings
    )


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _predict(argv))


if __name__ == "__main__":
    sys.exit(main())
