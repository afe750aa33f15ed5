import contextlib

import ase.io
import numpy as np
import pytest
import torch
from ase import Atoms
from ase.build import bulk
from ase.calculators.calculator import Calculator
from ase.calculators.emt import EMT
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.calculators.singlepoint import SinglePointCalculator

import pyhybrid
from pyhybrid.config import InputConfig
from pyhybrid.data import cached_store, graphs_from_items, load_dataset
from pyhybrid.errors import InputError

CUTOFF = 3.5
TARGETS = ["energy", "forces", "stress"]


def crystal(seed):
    random = np.random.default_rng(seed)
    atoms = bulk("Cu", a=3.7) * (2, 2, 1)
    atoms.symbols[: 1 + seed % 2] = "Au"
    atoms.set_cell(atoms.cell @ (np.eye(3) + random.normal(0, 0.03, (3, 3))), scale_atoms=True)
    atoms.rattle(0.1, rng=random)
    results = {name: EMT().get_property(name, atoms) for name in TARGETS}
    atoms.calc = SinglePointCalculator(atoms, **results)
    return atoms


@pytest.fixture(scope="module")
def frames():
    return [crystal(seed) for seed in range(40)]


@pytest.fixture(scope="module")
def run(fit, frames):
    settings = {"scheme": 4, "layers": 2, "heads": 2, "epochs": 10, "batch_size": 2}
    sections = {"input": {"cutoff": CUTOFF}, "training": {"learning_rate": 0.01}}
    return fit(frames, targets=TARGETS[::-1], **settings, **sections)


class EnergyOf(Calculator):
    implemented_properties = ("energy", "free_energy")

    def __init__(self, predictor):
        super().__init__()
        self.predictor = predictor

    def calculate(self, atoms, *_):
        super().calculate(atoms)
        self.results = dict.fromkeys(
            self.implemented_properties, self.predictor.predict(atoms)["energy"][0]
        )


def test_training_learns_the_derivatives(run, frames):
    for name in ("forces", "stress"):
        size = np.abs([atoms.calc.results[name] for atoms in frames]).mean()
        assert run.metrics["test"][name]["mae"] < 0.6 * size
    assert run.metrics["encoders"] == ["chemical"]


@pytest.mark.parametrize(
    "atoms",
    [
        crystal(100),
        Atoms("CuAuCu", [[0, 0, 0], [0, 0, 2.4], [0, 0, 4.7]]),
        Atoms("Cu2", [[0, 0, 0], [0, 0, CUTOFF]]),
        Atoms("Cu"),
    ],
    ids=["triclinic", "linear", "at the cutoff", "alone"],
)
def test_derivatives_match_finite_differences(run, atoms):
    predictor = pyhybrid.load(run)
    predictor.model.double()
    predicted = predictor.predict([crystal(0), atoms])
    atoms.calc = EnergyOf(predictor)
    forces = calculate_numerical_forces(atoms, 1e-6)
    stress = calculate_numerical_stress(atoms, 1e-6) if atoms.pbc.any() else np.zeros(6)
    np.testing.assert_allclose(predicted["forces"][1], forces, atol=1e-5)
    np.testing.assert_allclose(predicted["stress"][1], stress, atol=1e-6)
    np.testing.assert_allclose(predictor.predict(atoms)["forces"][0], forces, atol=1e-5)


def test_export_matches_eager_in_every_mode(run, frames, script):
    exported, expected = script(run), pyhybrid.load(run).predict(frames[:2])
    expected["forces"] = np.concatenate(expected["forces"])
    # Several rounds, because TorchScript optimises a function after its first calls.
    for mode in [torch.inference_mode, torch.no_grad, contextlib.nullcontext] * 3:
        with mode():
            before = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
            batch = graphs_from_items(frames[:2], CUTOFF + 1).graphs.batch(range(2))
            found = exported(batch)
            assert (torch.is_grad_enabled(), torch.is_inference_mode_enabled()) == before
        for name in TARGETS:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-5)
    del batch["cell"]
    with pytest.raises(torch.jit.Error, match="'cell' is missing"):
        exported(batch)


def test_only_training_builds_a_second_order_graph(run, frames):
    model = pyhybrid.load(run).model
    batch = graphs_from_items(frames[:1], CUTOFF).graphs.batch([0])
    assert not model(batch)[1].requires_grad
    assert model.train()(batch)[1].requires_grad
    with torch.no_grad():
        assert not any(output.requires_grad for output in model(batch))


def test_files_in_and_out(run, frames, tmp_path, monkeypatch, predict_rows):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path = tmp_path / "frames.xyz"
    ase.io.write(path, frames[:4])  # with 9 numbers per stress
    store = cached_store(path, InputConfig(), lambda _: [])
    dataset = load_dataset(store, TARGETS, lambda _: [], InputConfig(), 0)
    stresses = [atoms.get_stress() for atoms in frames[:4]]
    np.testing.assert_allclose(dataset.graphs.columns["graph_labels"][:, 1:], stresses)

    expected, row = pyhybrid.load(run).predict(frames[0]), predict_rows(run, path)[0]
    assert float(row["pred_stress_yz"]) == pytest.approx(expected["stress"][0, 3], abs=1e-6)
    out = tmp_path / "out.xyz"
    assert pyhybrid.predict.main([str(run.path), "--data", str(path), "--out", str(out)]) == 0
    written = ase.io.read(out, 0)
    np.testing.assert_allclose(written.arrays["pred_forces"], expected["forces"][0], atol=1e-5)
    np.testing.assert_allclose(written.info["pred_stress"], expected["stress"][0], atol=1e-6)


def test_molecules_with_forces_get_no_structural_encoders(fit, frames):
    clusters = [Atoms(atoms.symbols, atoms.positions, info={"e": 1.5}) for atoms in frames[:5]]
    for atoms in clusters:
        atoms.arrays["forces"] = np.ones((4, 3))
    run = fit(clusters, targets=["e", "forces"], scheme=3)
    assert (run.metrics["encoders"], run.config.targets[0].readout) == ([], "sum")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"targets": TARGETS, "conv": "pna"}, "pna is not smooth.*use .*painn"),
        ({"targets": ["forces"]}, "derivative of one energy; name that as a target too"),
        ({"targets": [{"name": "energy", "readout": "mean"}, "forces"]}, "must be `sum`"),
        ({"targets": [{"name": "energy", "kind": "stress"}]}, "record 1: .*6 or 9"),
    ],
)
def test_refusals_for_forces(fit, frames, settings, message):
    with pytest.raises(InputError, match=message):
        fit(frames, **settings)
