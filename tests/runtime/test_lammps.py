import os
import shutil
import subprocess

import ase.io
import numpy as np
import pytest
from ase import units
from numpy.testing import assert_allclose
from simulations import ROOT, alloy

import pyhybrid
from benchmarks.cmake import build_project

EXAMPLE = ROOT / "examples" / "lammps"
MPIRUN = shutil.which("mpirun.openmpi")  # Debian's, which its LAMMPS is built with
pytestmark = pytest.mark.skipif(
    not (MPIRUN and os.path.isdir("/usr/include/lammps")),  # noqa: PTH112
    reason="needs Debian's liblammps-dev and openmpi-bin",
)

ENVIRONMENT = {
    "PATH": "/usr/bin:/bin",
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Shared memory and loopback alone.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_ess_singleton_isolated": "1",
}
SCRIPT = """
units {units}
atom_style {style}
boundary {boundary}
{before}
read_data atoms.data
mass * 60
pair_style pyhybrid
pair_coeff * * {model} {elements}
neighbor 0.5 bin
neigh_modify delay 0 every 1
compute energies all pe/atom
compute virial all pressure NULL virial
thermo_style custom pe c_virial[*]
dump atoms all custom 20 atoms.dump id x y z fx fy fz c_energies
dump_modify atoms sort id format float %.15g
velocity all create 5000 1
fix dynamics all nve
{after}
run 20
print "$(pe) $(c_virial[1]) $(c_virial[2]) $(c_virial[3]) $(c_virial[6]) $(c_virial[5]) &
$(c_virial[4])" file totals.txt
"""
DEFAULTS = {"units": "metal", "style": "atomic", "elements": "Au Cu", "before": "", "after": ""}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_project(EXAMPLE, tmp_path_factory.mktemp("lammps")) / "lmp_pyhybrid"


@pytest.fixture
def lammps(program, tmp_path):
    def lammps(script, *arguments, ranks=1):
        (tmp_path / "in.test").write_text(script)
        launcher = [MPIRUN, "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
        command = [*launcher, program, "-in", "in.test", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, timeout=100
        )

    return lammps


@pytest.fixture
def simulate(lammps, tmp_path):
    """Twenty hot steps, after which the atoms have crossed the borders of cells and domains."""

    def simulate(atoms, model, ranks=1, **settings):
        boundary = " ".join("p" if periodic else "m" for periodic in atoms.pbc)
        settings = DEFAULTS | {"model": model, "boundary": boundary} | settings
        options = {"specorder": ["Au", "Cu"], "atom_style": settings["style"]}
        ase.io.write(tmp_path / "atoms.data", atoms, "lammps-data", **options)
        return lammps(SCRIPT.format(**settings), ranks=ranks)

    return simulate


def crystal(repeats, pbc=True):
    atoms = alloy(0, repeats, cubic=True)
    atoms.set_cell(atoms.cell.standard_form()[0], scale_atoms=True)
    atoms.pbc = pbc
    atoms.wrap(pbc=True)
    return atoms


@pytest.mark.parametrize(
    ("name", "atoms", "settings"),
    [
        ("local", crystal((1, 1, 1)), {}),
        ("attention", crystal((2, 2, 1)), {"before": "newton off"}),
        ("local", crystal((2, 1, 1), (True, True, False)), {"units": "real"}),
        ("local", crystal((6, 1, 2)), {"ranks": 3}),
    ],
    ids=["images of itself", "attention", "slab in real units", "three domains"],
)
def test_energy_forces_and_pressure_match_python(
    simulate, potential, exported, tmp_path, name, atoms, settings
):
    result = simulate(atoms, exported(potential(name)), **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    rows = np.loadtxt((tmp_path / "atoms.dump").read_text().splitlines()[-len(atoms) :])
    energy, *pressure = np.loadtxt(tmp_path / "totals.txt")
    in_ev = units.kcal / units.mol if settings.get("units") == "real" else 1

    moved = atoms.copy()
    moved.positions, moved.calc = rows[:, 1:4], pyhybrid.Calculator(potential(name))
    assert abs(moved.positions - atoms.positions).max() > 0.1
    assert energy * in_ev == pytest.approx(moved.get_potential_energy(), abs=2e-5)
    assert_allclose(rows[:, 4:7] * in_ev, moved.get_forces(), atol=2e-5)
    assert_allclose(rows[:, 7] * in_ev, moved.get_potential_energies(), atol=2e-5)
    if atoms.pbc.all():  # LAMMPS shrinks a slab's box, and so its volume
        assert_allclose(np.array(pressure) * units.bar, -moved.get_stress(), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("attention", {"ranks": 2}, "global attention"),
        ("local", {"ranks": 2, "before": "newton off"}, "needs newton on"),
        ("local", {"units": "lj"}, "needs units metal or real"),
        ("local", {"elements": "Au"}, "an element for each of the 2 atom types"),
        ("local", {"elements": "Au Si"}, "never saw Si"),
        ("local", {"elements": "Au Qq"}, "'Qq' is not the symbol of an element"),
        ("local", {"after": "neigh_modify exclude type 1 2"}, "needs every neighbour"),
        ("local", {"style": "full"}, "needs bonded neighbours too"),
        (
            "local",
            {"after": "compute s all stress/atom NULL\ndump s all custom 1 s c_s[1]"},
            "no stress per atom",
        ),
        (None, {}, "trained on forces"),
    ],
)
def test_set_ups_that_would_be_wrong_are_refused(
    simulate, potential, exported, name, settings, message
):
    model = exported(potential(name)) if name else ROOT / "tests/formats/painn_export_1.pt"
    result = simulate(crystal((2, 2, 1)), model, **settings)
    assert result.returncode != 0
    assert message in result.stdout


def test_the_shipped_input_conserves_the_energy(lammps, potential, exported):
    script = (EXAMPLE / "in.silicon").read_text().replace("} Si", "} Cu")
    result = lammps(
        script, "-var", "model", exported(potential("attention")), "-var", "steps", "100"
    )
    table = result.stdout.split("Press")[1].split("Loop time")[0]
    _, _, potential_energy, total, _ = np.loadtxt(table.splitlines()).T
    assert np.ptp(total) < 0.01 * np.ptp(potential_energy)
