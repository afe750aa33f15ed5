import numpy as np
import pytest
import torch
from ase import Atoms
from ase.build import bulk, graphene, molecule

import pyhybrid
from pyhybrid.data import graphs_from_items
from pyhybrid.deploy.hydrogens import StrippedHydrogens
from pyhybrid.errors import InputError

TABLE = "smiles,T,y\nCC,,1\n" + "".join(f"CC,{300 + t},{t / 10}\n" for t in range(30))


def ion(name, total):
    atoms = molecule(name)
    atoms.info["total"] = total
    atoms.arrays["field"] = np.random.default_rng(total + 1).normal(size=(len(atoms), 2))
    for label in ("q", "neutral", "free"):
        atoms.arrays[label] = atoms.arrays["field"][:, 0] + atoms.numbers / 10
    return atoms


@pytest.fixture(scope="module")
def charges(fit):
    names = ["CH4", "H2O", "CH3OH", "CO2", "CF4", "SiH4"] * 2
    targets = [{"name": "q", "sum_to": "Total"}, "free", {"name": "neutral", "sum_to": 0}]
    frames = [ion(name, total) for name in names for total in (-1, 0, 1)]
    return fit(frames, targets=targets, input={"extra": "field"})


def test_a_graph_input_is_learnt_from_and_required(fit, predict_rows, capsys):
    sections = {"input": {"extra": ["t"]}, "training": {"learning_rate": 0.02}}
    run = fit(TABLE, epochs=10, batch_size=4, **sections)
    assert run.metrics["skipped_records"] == 1
    predictor = pyhybrid.load(run)
    predicted = predictor.predict(["CC", "CC"], inputs={"T": [305, 325]})["y"]
    assert predicted == pytest.approx([0.5, 2.5], abs=0.4)
    assert predictor.predict("CC", {"T": 305})["y"] == pytest.approx(predicted[:1], abs=1e-5)
    with pytest.raises(InputError, match="item 0: the input 'T' is missing"):
        predictor.predict("CC")
    with pytest.raises(InputError, match="1 values for 2 items"):
        predictor.predict(["CC", "CC"], {"T": [305]})

    hot, cold = predict_rows(run, "smiles,t\nCC,hot\nCC,305\n")
    assert "'T' is missing, or is not a number" in hot["error"]
    assert float(cold["pred_y"]) == pytest.approx(predicted[0], abs=1e-5)
    assert predict_rows(run, "smiles\nCC\n") is None
    assert "in.csv has no 'T'" in capsys.readouterr().err


def test_a_target_is_never_an_input(fit):
    with pytest.raises(InputError, match="'y' is a target, so it cannot be an input"):
        fit(TABLE, targets=["y"], input={"extra": ["Y"]})


def test_charges_add_up_to_their_totals(charges, script):
    frames, predictor = [ion("CH3OH", 1), ion("H2O", -1)], pyhybrid.load(charges)
    predicted = predictor.predict(frames)
    assert [q.sum() for q in predicted["q"]] == pytest.approx([1, -1], abs=1e-12)
    assert [q.sum() for q in predicted["neutral"]] == pytest.approx([0, 0], abs=1e-12)
    assert abs(predicted["free"][0].sum()) > 0.1

    batch = graphs_from_items(frames, 5.0).graphs.batch(range(2))
    batch["graph_inputs"] = torch.tensor([[1], [-1]])
    batch["atom_inputs"] = torch.from_numpy(np.vstack([atoms.arrays["field"] for atoms in frames]))
    np.testing.assert_allclose(script(charges)(batch)["q"], np.hstack(predicted["q"]), atol=1e-6)

    frames[1].arrays["field"] += 1
    assert not np.allclose(predictor.predict(frames)["free"][1], predicted["free"][1])
    del frames[1].arrays["field"]
    with pytest.raises(InputError, match=r"item 1: the input 'field' .* 2 numbers per atom"):
        predictor.predict(frames)


def test_a_structure_without_its_hydrogens_is_refused(charges, script):
    predictor, methanol = pyhybrid.load(charges), ion("CH3OH", 0)
    assert len(predictor.predict([ion("CO2", 0), ion("CF4", 0)])["q"]) == 2
    stripped = methanol[methanol.numbers > 1]
    with pytest.raises(InputError, match="lack its hydrogens"):
        predictor.predict(stripped)
    batch = graphs_from_items([stripped], 5.0).graphs.batch([0])
    batch |= {"graph_inputs": torch.zeros(1, 1), "atom_inputs": torch.zeros(2, 2)}
    with pytest.raises(torch.jit.Error, match="lack its hydrogens"):
        script(charges)(batch)


def test_which_structures_count_as_stripped():
    def stripped(structures):
        batch = graphs_from_items(structures, 5.0).graphs.batch(range(len(structures)))
        return StrippedHydrogens()(batch)

    names = "CO2 CF4 CO N2 O2 O3 CCl4 C2F4 NCCN CS2 NF3 SO2 N2O F2O C60 CH4"
    solids = [bulk("Si"), bulk("C"), graphene(), bulk("MgO", "rocksalt", a=4.21), Atoms("Ar")]
    assert not stripped([*map(molecule, names.split()), *solids]).any()
    whole = map(molecule, ["CH4", "H2O", "NH3", "C6H6", "CH3CH2OH", "HCF3", "C2H2", "HCOOH"])
    assert stripped([atoms[atoms.numbers > 1] for atoms in whole]).all()
