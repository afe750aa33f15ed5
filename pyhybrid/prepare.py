"""Read data, compute their encodings, and write a store that `train --data` takes."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.cli import Parser, parse_assignments, run_command
from pyhybrid.log import log, silenced
from pyhybrid.ranks import current_world
from pyhybrid.ranks.pausing import on_signal
from pyhybrid.settings import build_config, flatten


def _prepare(argv: Sequence[str] | None) -> None:
    parser = Parser("prepare", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a SMILES table or an XYZ file")
    parser.add_argument("--out", type=Path, required=True, metavar="STORE.bp")
    parser.add_set_option()
    options = parser.parse(argv)
    config = build_config({"model.scheme": 4} | flatten(parse_assignments(options.set)))

    from pyhybrid.data import prepare_store
    from pyhybrid.nn import graph_encoders

    encoders = functools.partial(graph_encoders, config.model)
    world = current_world()
    world.share_cores()
    with silenced(not world.first), on_signal():
        prepare_store(options.data, options.out, config.input, encoders, world=world)
        log.info(f"Wrote {options.out}")


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _prepare(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
