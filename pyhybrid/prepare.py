"""Read data, compute their encodings, and write a store that `train --data` takes."""

import functools
import sys
from collections.abc import Sequence
from pathlib import Path

from pyhybrid.cli import Parser, parse_assignments, run_command
from pyhybrid.log import log, silenced
from pyhybrid.ranks import current_world
from pyhybrid.ranks.pausing import on_signal
from pyhybrid.settings import build_config, flatten, schema

_OPTIONS = ("labels", "validation", "test", "split")


def _prepare(argv: Sequence[str] | None) -> None:
    parser = Parser("prepare", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a file, folder or archive")
    parser.add_argument("--out", type=Path, required=True, metavar="STORE.bp")
    for name in _OPTIONS:
        parser.add_argument(f"--{name}", help=schema()[f"input.{name}"].metadata["description"])
    parser.add_smiles_option("input.smiles_column")
    parser.add_set_option()
    options = parser.parse(argv)
    names = (*_OPTIONS, "input.smiles_column")
    given = {name: value for name in names if (value := getattr(options, name))}
    config = build_config(
        {"model.scheme": 4, "model.additions": True}
        | flatten(given | parse_assignments(options.set))
    )

    from pyhybrid.data import prepare_store
    from pyhybrid.data.manifest import read_manifest
    from pyhybrid.nn import graph_encoders

    encoders = functools.partial(graph_encoders, config.model)
    world = current_world()
    world.share_cores()
    with silenced(not world.first), on_signal():
        prepare_store(options.data, options.out, config.input, encoders, world=world)
        for note in world.on_first(lambda: read_manifest(options.out).notes):
            log.info(note)
        log.info(f"Wrote {options.out}")


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _prepare(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
