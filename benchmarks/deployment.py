"""An energy-and-force call from C++, against TorchScript of the same model in plain torch."""

import logging
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ase.build
import ase.io

import pyhybrid
from benchmarks.cmake import build_project
from benchmarks.inputs import data_file
from benchmarks.reference_potential import save_reference
from benchmarks.settings import SETTINGS
from benchmarks.timing import Comparison
from pyhybrid.data import graphs_from_items
from pyhybrid.deploy.export import export_model


def silicon(repeats: tuple[int, int, int]) -> ase.Atoms:
    atoms = ase.build.bulk("Si", cubic=True).repeat(repeats)
    atoms.rattle(0.1)
    return atoms


def run() -> Iterator[Comparison]:
    logging.getLogger("pyhybrid").setLevel("WARNING")
    ethanol = ase.io.read(data_file("forces/ethanol_train.xyz.gz"), ":40")
    crystals = ase.io.read(data_file("forces/silicon_test.extxyz.gz"), ":")
    # The structure, the rounds and the calls in each.
    cases = [(ethanol[0], 15, 40), (silicon((5, 5, 1)), 9, 2), (silicon((25, 5, 5)), 3, 1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_project(Path(__file__).parent / "cpp", folder)
        targets, exports = ["energy", "forces"], [folder / "model.pt", folder / "model.pt2"]
        trained = pyhybrid.fit(
            data=ethanol + crystals, targets=targets, epochs=1, out=folder / "run", **SETTINGS
        )
        model = pyhybrid.load(trained).model
        for path in exports:
            export_model(model, path)

        for atoms, rounds, calls in cases:
            batch = graphs_from_items([atoms], model.profile.cutoff).graphs.batch([0])
            save_reference(model, batch, baseline := folder / "baseline.pt")
            command = [folder / "time_calls", str(rounds), str(calls), baseline, *exports]
            output = subprocess.check_output(command, input=_as_text(atoms), text=True)
            optimised, plain, *ours = map(float, output.split())
            size = f"{len(atoms):,} atoms, {batch['edge_index'].size(1):,} edges"
            for path, seconds in zip(exports, ours, strict=True):
                work = f"energy and forces from C++, {path.suffix}, {size}, one core"
                yield Comparison(work, "TorchScript", min(optimised, plain), seconds, 3)


def _as_text(atoms: ase.Atoms) -> str:
    atom_rows = ([number, *xyz] for number, xyz in zip(atoms.numbers, atoms.positions, strict=True))
    rows = [*atoms.cell.array * atoms.pbc[:, None], *atom_rows]
    return "\n".join(" ".join(map(str, row)) for row in rows)
