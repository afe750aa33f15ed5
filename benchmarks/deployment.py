"""Energy and forces from C++ and ASE, against TorchScript of the same model in plain torch."""

import dataclasses
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ase.build
import ase.io
import torch
import vesin

import pyhybrid
from benchmarks.cmake import build_project
from benchmarks.inputs import data_file
from benchmarks.reference_potential import save_reference
from benchmarks.settings import SETTINGS
from benchmarks.timing import Comparison, against_the_best, cores, threads
from pyhybrid.config import InputConfig
from pyhybrid.data import graphs_from_items
from pyhybrid.deploy import torchscript
from pyhybrid.deploy.export import export_model


def silicon(repeats: tuple[int, int, int]) -> ase.Atoms:
    atoms = ase.build.bulk("Si", cubic=True).repeat(repeats)
    atoms.rattle(0.1)
    return atoms


class Case(NamedTuple):
    atoms: ase.Atoms
    rounds: int
    calls: int  # in each round
    cores: int = 1


def from_cpp(case: Case, work: str, baseline: Path, exports: list[Path]) -> Iterator[Comparison]:
    program, numbers = baseline.with_name("time_calls"), map(str, case[1:])
    command = [program, *numbers, baseline, *exports]
    output = subprocess.check_output(command, input=_as_text(case.atoms), text=True)
    optimised, plain, *ours = (tuple(map(float, line.split())) for line in output.splitlines())
    theirs, their_peak = min(optimised, plain)
    for path, (seconds, peak) in zip(exports, ours, strict=True):
        interface = f"C++, {path.suffix}"
        yield Comparison(work, "TorchScript", theirs, seconds, 3, their_peak, peak, interface)


def from_ase(case: Case, work: str, baseline: Path, run: Path) -> Comparison:
    """The baseline is also given vesin's search for neighbours, whose result it does not need."""
    atoms, calculator, script = case.atoms, pyhybrid.Calculator(run), torchscript.load(baseline)
    neighbours = vesin.NeighborList(cutoff=InputConfig.cutoff, full_list=True)

    def theirs(optimise: bool) -> None:
        neighbours.compute(atoms.positions, atoms.cell.array, bool(atoms.pbc.any()), "ijS")
        with torch.jit.optimized_execution(optimise):
            script(torch.from_numpy(atoms.positions))

    rivals = {
        "ours": lambda: calculator.calculate(atoms),
        "TorchScript": lambda: theirs(False),
        "TorchScript, optimised": lambda: theirs(True),
    }
    with threads(case.cores):
        row = against_the_best(work, rivals, 2, rounds=max(case.rounds, 7))
    return dataclasses.replace(row, interface="ASE")


def run() -> Iterator[Comparison]:
    ethanol = ase.io.read(data_file("forces/ethanol_train.xyz.gz"), ":40")
    frames = ethanol + ase.io.read(data_file("forces/silicon_test.extxyz.gz"), ":")
    usual = [
        Case(ethanol[0], 15, 40),
        Case(silicon((5, 5, 1)), 9, 2),
        Case(silicon((25, 5, 5)), 3, 1),
    ]
    untuned = [Case(ase.build.molecule("CH4"), 15, 40), Case(silicon((10, 5, 5)), 3, 1, cores=2)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build_project(Path(__file__).parent / "cpp", folder)
        for settings, suffixes, cases in (
            (SETTINGS, (".pt", ".pt2"), usual),
            ({"hidden": 59}, (".pt",), untuned),
        ):
            out = folder / f"run{len(suffixes)}"
            pyhybrid.fit(data=frames, targets=["energy", "forces"], epochs=1, out=out, **settings)
            model, exports = pyhybrid.load(out).model, [out / f"model{x}" for x in suffixes]
            for path in exports:
                export_model(model, path)
            for case in cases:
                batch = graphs_from_items([case.atoms], model.profile.cutoff).graphs.batch([0])
                save_reference(model, batch, baseline := folder / "baseline.pt")
                size = f"{model.config.hidden}, {len(case.atoms):,} atoms"
                work = f"forces, painn 4 x {size}, {cores(case.cores)}"
                yield from from_cpp(case, work, baseline, exports)
                if cases is untuned or len(case.atoms) < 1000:
                    yield from_ase(case, work, baseline, out)


def _as_text(atoms: ase.Atoms) -> str:
    atom_rows = ([number, *xyz] for number, xyz in zip(atoms.numbers, atoms.positions, strict=True))
    rows = [*atoms.cell.array * atoms.pbc[:, None], *atom_rows]
    return "\n".join(" ".join(map(str, row)) for row in rows)
