import ase.io
import numpy as np
import pytest
import torch
from ase import Atoms, units
from ase.calculators.calculator import PropertyNotImplementedError
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.md.verlet import VelocityVerlet
from ase.optimize import BFGS
from numpy.testing import assert_allclose
from simulations import CUTOFF, alloy, labelled

import pyhybrid
from pyhybrid.errors import InputError

TINY = {"layers": 1, "hidden": 8, "epochs": 1}


@pytest.mark.parametrize("name", ["local", "attention"])
def test_forces_and_stress_are_the_energys_derivatives(potential, name):
    atoms = alloy(50)
    atoms.calc = pyhybrid.Calculator(potential(name))
    with torch.inference_mode():
        forces, stress = atoms.get_forces(), atoms.get_stress()
    expected = pyhybrid.load(potential(name)).predict(atoms)
    assert atoms.get_potential_energy() == pytest.approx(expected["energy"][0], abs=1e-6)
    assert atoms.get_potential_energies().sum() == pytest.approx(expected["energy"][0], abs=1e-6)
    assert_allclose(forces, calculate_numerical_forces(atoms, 3e-3), atol=1e-3)
    assert_allclose(stress, calculate_numerical_stress(atoms, 1e-3), atol=1e-4)


def test_it_relaxes_and_runs_dynamics(potential, tmp_path):
    atoms = alloy(51)
    atoms.calc = pyhybrid.Calculator(potential("local"))
    before = atoms.get_potential_energy()
    assert BFGS(atoms, logfile=None, trajectory=str(tmp_path / "steps.traj")).run(0.01, 100)
    assert atoms.get_potential_energy() < before
    ase.io.write(tmp_path / "relaxed.xyz", atoms)
    assert (
        ase.io.read(tmp_path / "relaxed.xyz").get_potential_energy() == atoms.get_potential_energy()
    )

    atoms.set_momenta(np.random.default_rng(0).normal(0, 3, (4, 3)))
    total, kinetic = atoms.get_total_energy(), atoms.get_kinetic_energy()
    VelocityVerlet(atoms, units.fs).run(50)
    assert abs(atoms.get_total_energy() - total) < 0.01 * abs(atoms.get_kinetic_energy() - kinetic)


def test_what_a_model_cannot_give_is_an_error(potential):
    calculator = pyhybrid.Calculator(potential("local"))
    assert not calculator.get_forces(Atoms("Cu")).any()
    with pytest.raises(PropertyNotImplementedError):
        calculator.get_stress(Atoms("Cu"))
    with pytest.raises(InputError, match="the element Si was not seen"):
        calculator.get_forces(Atoms("Si"))


def test_a_stated_unit_is_converted_and_extra_inputs_are_watched(tmp_path):
    frames = [labelled(alloy(seed)) for seed in range(10)]
    for i, atoms in enumerate(frames):
        atoms.info["field"] = i / 10
    run = pyhybrid.fit(
        data=frames,
        targets=[{"name": "energy", "unit": "kcal/mol"}, "forces"],
        input={"cutoff": CUTOFF, "extra": ["field"]},
        out=tmp_path,
        **TINY,
    )
    atoms, model = frames[0].copy(), pyhybrid.load(run)
    atoms.calc = pyhybrid.Calculator(run)
    for atoms.info["field"] in (0.2, 0.9):
        expected = model.predict(atoms)["forces"][0] * units.kcal / units.mol
        assert_allclose(atoms.get_forces(), expected, atol=1e-7)


def test_only_a_change_of_an_input_is_a_reason_to_calculate_again(tmp_path):
    frames = [labelled(alloy(seed)) for seed in range(10)]
    for i, atoms in enumerate(frames):
        atoms.info["field"] = np.array([i / 10, i % 3 / 2])
    inputs = {"cutoff": CUTOFF, "extra": ["field_0", "field_1"]}
    run = pyhybrid.fit(data=frames, targets=["energy"], input=inputs, out=tmp_path, **TINY)
    atoms = frames[0].copy()
    atoms.calc = pyhybrid.Calculator(run)
    before = atoms.get_potential_energy()
    atoms.info["field"][0] = 0.9  # in place
    after = atoms.get_potential_energy()
    assert after != before
    assert after == pytest.approx(pyhybrid.load(run).predict(atoms)["energy"][0], abs=1e-6)
    atoms.set_momenta(np.ones((4, 3)))
    assert not atoms.calc.calculation_required(atoms, ["energy"])


def test_a_model_without_an_energy_is_refused(tmp_path):
    frames = [Atoms("Cu2", [[0, 0, 0], [0, 0, 2 + i / 9]], info={"gap": i / 7}) for i in range(10)]
    with pytest.raises(InputError, match="no model of structures with forces"):
        pyhybrid.Calculator(pyhybrid.fit(data=frames, targets=["gap"], out=tmp_path, **TINY))
