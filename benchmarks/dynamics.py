"""How well 10 ps of NVE conserve the energy, in ASE and LAMMPS: `python -m benchmarks.dynamics`."""

import logging
import re
import subprocess
import tempfile
from pathlib import Path

import ase.build
import numpy as np
from ase import units
from ase.md.verlet import VelocityVerlet

import pyhybrid
from benchmarks.cmake import build_project
from benchmarks.inputs import data_file
from benchmarks.settings import SETTINGS
from pyhybrid.deploy.export import export_model

EXAMPLE = Path(__file__).parents[1] / "examples" / "lammps"
STEPS, EVERY, KELVIN = 10_000, 10, 1000  # as in the example's input


def energies_in_ase(run: Path) -> np.ndarray:
    atoms = ase.build.bulk("Si", a=5.47, cubic=True).repeat(2)
    deviation = np.sqrt(atoms.get_masses() * units.kB * KELVIN)[:, None]
    momenta = np.random.default_rng(0).normal(0, deviation, (len(atoms), 3))
    atoms.set_momenta(momenta - momenta.mean(0))
    atoms.calc, energies = pyhybrid.Calculator(run), []
    dynamics = VelocityVerlet(atoms, units.fs)
    dynamics.attach(lambda: energies.append(atoms.get_total_energy() / len(atoms)), EVERY)
    dynamics.run(STEPS)
    return np.array(energies)


def energies_in_lammps(run: Path, program: Path) -> np.ndarray:
    export_model(pyhybrid.load(run).committee, model := run / "model.pt")
    command = [program, "-in", EXAMPLE / "in.silicon", "-var", "model", model, "-log", "none"]
    output = subprocess.check_output(command, text=True)
    table = re.split(r"TotEng +Press *\n|Loop time", output)[1]
    return np.loadtxt(table.splitlines())[:, 3]


def main() -> None:
    logging.getLogger("pyhybrid").setLevel("WARNING")
    print("| Model | Program | Drift | Largest departure |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        program = build_project(EXAMPLE, Path(folder)) / "lmp_pyhybrid"
        for scheme, name in ((2, "without attention"), (4, "with attention")):
            run = pyhybrid.fit(
                data=data_file("forces/silicon_train.extxyz.gz"),
                targets=["energy", "forces"],
                out=Path(folder, name.replace(" ", "_")),
                **{"scheme": scheme, "layers": 2, "hidden": 32, "epochs": 15} | SETTINGS,
            ).path
            series = {"ASE": energies_in_ase(run), "LAMMPS": energies_in_lammps(run, program)}
            for code, energies in series.items():
                assert len(energies) == STEPS // EVERY + 1
                changes = 1000 * (energies - energies[0])
                drift = np.polyfit(np.linspace(0, 1, len(changes)), changes, 1)[0]
                print(f"| {name} | {code} | {drift:+.4f} | {abs(changes).max():.2f} |", flush=True)


if __name__ == "__main__":
    main()
