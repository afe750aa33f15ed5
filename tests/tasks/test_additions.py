"""What the defaults add to the paper's schemes, and that a scheme by name goes without."""

import ase.build
import numpy as np
import pytest
import torch
from rdkit import Chem

import pyhybrid
from pyhybrid.config import ModelConfig
from pyhybrid.errors import InputError
from pyhybrid.nn import resolve_model
from pyhybrid.settings import build_config
from pyhybrid.tuning.plan import make_plan

PAPERS = {
    1: (),
    2: ("chemical", "topological"),
    3: ("laplacian",),
    4: ("chemical", "topological", "laplacian"),
}
RINGS = [f"{'C' * tail}C1{'C' * (size - 1)}1" for size in range(3, 11) for tail in range(8)]


def resolved(settings, geometric=False):
    return resolve_model(build_config(settings).model, geometric, periodic=False)


@pytest.mark.parametrize("scheme", PAPERS)
def test_a_scheme_by_name_is_the_papers_unless_additions_are_asked_for(scheme):
    plain = resolved({"model.scheme": scheme})
    assert (plain.encoders, plain.pooling) == (PAPERS[scheme], False)
    added = resolved({"model.scheme": scheme, "model.additions": True})
    assert added.encoders == PAPERS[scheme] + ("rings",) * (scheme % 2 == 0)
    assert added.pooling


def test_the_default_has_additions_but_for_structures_and_the_papers_models():
    assert resolved({}).encoders == (*PAPERS[2], "rings") and resolved({}).pooling
    for config in (resolved({}, geometric=True), resolved({"paper": "zinc"})):
        assert (config.encoders, config.pooling) == (PAPERS[2], False)


@pytest.mark.parametrize(
    ("command", "settings", "expected"),
    [
        ("search", {}, True),
        ("search", {"scheme": 2}, False),
        ("study", {}, False),
        ("study", {"model.additions": True}, True),
    ],
)
def test_trials_follow_the_same_rule(command, settings, expected):
    plan = make_plan(command, None, settings, resume=False)
    assert plan.config_for(2, {}).model.additions is expected


def test_a_study_resumes_only_with_the_additions_that_it_began_with(tmp_path):
    make_plan("study", None, {"out": tmp_path}, resume=False).save(tmp_path)
    make_plan("study", None, {"out": tmp_path, "model.additions": False}, resume=True)
    with pytest.raises(InputError, match="additions = False, not True"):
        make_plan("study", None, {"out": tmp_path, "model.additions": True}, resume=True)


def test_pooling_is_refused_with_forces():
    with pytest.raises(InputError, match="not smooth"):
        resolve_model(ModelConfig(pooling=True), True, False, differentiated=True)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rings")
    rows = [
        f"{x},{Chem.MolFromSmiles(x).GetRingInfo().MinAtomRingSize(len(x) - 3)}.5" for x in RINGS
    ]
    (folder / "rings.csv").write_text("\n".join(["smiles,ring", *rows]))
    settings = {"layers": 1, "hidden": 16, "epochs": 40, "batch_size": 16}
    return pyhybrid.fit(data=folder / "rings.csv", out=folder / "run", **settings)


def test_one_layer_tells_ring_sizes_apart(run):
    assert run.metrics["test"]["ring"]["mae"] < 0.5  # their mean would give 2
    assert pyhybrid.load(run).model.config.input_dropout == 0.15


def test_predictions_ignore_the_batch_and_the_order_of_atoms(run):
    predictor = pyhybrid.load(run)
    together = predictor.predict(["CCC1CCCC1", RINGS[-1], "C1CC(CC)CC1"])["ring"]
    np.testing.assert_allclose(together[[0, 2]], predictor.predict(["CCC1CCCC1"] * 2)["ring"], 1e-5)


def test_a_sum_that_is_asked_for_adds_up_over_molecules(run, tmp_path):
    targets, model = [{"name": "ring", "readout": "sum"}], {"encoders": ["rings", "walks"]}
    summed = pyhybrid.fit(
        data=run.config.data, targets=targets, model=model, epochs=1, out=tmp_path
    )
    one, other, both = pyhybrid.load(summed).predict(["C1CC1", "CC1CCC1", "C1CC1.CC1CCC1"])["ring"]
    assert both == pytest.approx(one + other, abs=1e-5)


def test_fine_tuning_starts_from_the_same_predictions(run, tmp_path):
    training = {"learning_rate": 1e-12, "epochs": 1}
    tuned = pyhybrid.fit(data=run.config.data, start_from=run.path, out=tmp_path, training=training)
    before, after = (pyhybrid.load(of).predict(RINGS)["ring"] for of in (run, tuned))
    np.testing.assert_allclose(after, before, atol=1e-4)


@pytest.mark.parametrize("bounded", [True, False])
def test_only_bounded_vectors_survive_large_weights(tmp_path, bounded):
    frames = [ase.build.molecule(name) for name in ("CH3CH2OH", "C6H6", "H2O", "CH3CHO")]
    for number, atoms in enumerate(frames):
        atoms.info["y"] = number + 0.5
    settings = {"layers": 8, "hidden": 8, "epochs": 1, "model": {"bounded_vectors": bounded}}
    predictor = pyhybrid.load(pyhybrid.fit(data=frames * 3, targets="y", out=tmp_path, **settings))
    with torch.no_grad():
        for weight in predictor.model.blocks.parameters():
            weight *= 4
    assert np.isfinite(predictor.predict(frames)["y"]).all() == bounded
