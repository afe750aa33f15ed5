"""Write a trained model as one file for C++: TorchScript, or an AOTInductor package."""

import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.cli import Parser, reading_settings, run_command
from pyhybrid.files import check_replaceable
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
    parser.add_reading_options()
    options = parser.parse(argv)
    graphs = Path(f"{options.out}.graphs")
    check_replaceable(options.out, "export", _is_export)
    if options.data:
        check_replaceable(graphs, "export", _is_graph_text)

    from pyhybrid.deploy.export import export_model
    from pyhybrid.deploy.graph_text import write_graphs
    from pyhybrid.deploy.predictor import load
    from pyhybrid.deploy.reading import blocks_for

    predictor = load(options.run)
    if options.data:
        write_graphs(
            predictor, blocks_for(predictor, options.data, reading_settings(options)), graphs
        )
        log.info(f"Wrote {graphs}")
    export_model(predictor.committee, options.out)
    log.info(f"Wrote {options.out}")


def _is_export(path: Path) -> bool:
    """A checkpoint is a zip archive too, but has no description."""
    with zipfile.ZipFile(path) as archive:
        return any(name.endswith("/pyhybrid.json") for name in archive.namelist())


def _is_graph_text(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb"\d+\n\w+ (int|real) ", file.read(100)))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _export(argv))


if __name__ == "__main__":
    sys.exit(main())
