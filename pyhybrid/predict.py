"""Predict with a trained model: one result per record of a file, in order."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.cli import Parser, run_command


def _predict(argv: Sequence[str] | None) -> None:
    parser = Parser("predict", __doc__)
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument("--data", type=Path, required=True, help="a SMILES table or an XYZ file")
    parser.add_argument("--out", type=Path, required=True, help="a .csv, .tsv or .xyz file")
    parser.add_smiles_option()
    options = parser.parse(argv)

    from pyhybrid.deploy.files import predict_file
    from pyhybrid.deploy.predictor import load

    predict_file(load(options.run), options.data, options.out, options.smiles_column)


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _predict(argv))


if __name__ == "__main__":
    sys.exit(main())
