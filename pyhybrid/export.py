"""Write a trained model as one file for C++: TorchScript, or an AOTInductor package."""

import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.checkpoint import BEST, LAST
from pyhybrid.cli import Parser, run_command
from pyhybrid.errors import InputError
from pyhybrid.log import log


def _export(argv: Sequence[str] | None) -> None:
    parser = Parser("export", __doc__)
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder")
    parser.add_argument(
        "--out", type=Path, required=True, help="a .pt file, or .pt2 for AOTInductor"
    )
    parser.add_argument(
        "--data", type=Path, help="also write this file's graphs, for C++ to read, as OUT.graphs"
    )
    parser.add_smiles_option()
    options = parser.parse(argv)
    if options.out.exists() and (
        options.out.name in (BEST, LAST) or options.out.samefile(options.run)
    ):
        raise InputError(f"{options.out} is a checkpoint; choose another --out")

    if options.out.exists() and not zipfile.is_zipfile(options.out):
        raise InputError(f"{options.out} exists and is not an export; choose another --out")

    from pyhybrid.deploy.export import export_model
    from pyhybrid.deploy.files import blocks_for
    from pyhybrid.deploy.graph_text import write_graphs
    from pyhybrid.deploy.predictor import load

    predictor = load(options.run)
    if options.data:
        graphs = Path(f"{options.out}.graphs")
        write_graphs(predictor, blocks_for(predictor, options.data, options.smiles_column), graphs)
        log.info(f"Wrote {graphs}")
    export_model(predictor.committee, options.out)
    log.info(f"Wrote {options.out}")


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _export(argv))


if __name__ == "__main__":
    sys.exit(main())
