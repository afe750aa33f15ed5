"""What holds for every convolution in every scheme. A new convolution is covered unasked."""

import copy

import ase
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from rdkit import Chem
from specimens import SMILES, batch_of, crystals, molecules, predict

from pyhybrid.deploy import torchscript
from pyhybrid.deploy.description import input_fields
from pyhybrid.deploy.export import export_model
from pyhybrid.nn.convs import CONVS

# Encodings are float32, whatever the model's type.
CLOSE = {"rtol": 1e-5, "atol": 1e-5}


@pytest.fixture(params=CONVS)
def conv(request):
    return request.param


@pytest.fixture(params=[1, 2, 3, 4], ids="scheme{}".format)
def scheme(request):
    return request.param


@pytest.fixture
def cases(build, conv, scheme):
    """Each kind of data that the convolution takes, as a model and its inputs."""
    kinds = {"molecules": molecules(), "crystals": crystals(), "smiles": SMILES}
    return [
        (build(kind, conv, scheme), items)
        for kind, items in kinds.items()
        if kind != "smiles" or not CONVS[conv].radial
    ]


def test_a_prediction_is_finite_and_ignores_the_rest_of_the_batch(cases):
    for model, items in cases:
        together = predict(model, items)
        alone = zip(*(predict(model, [item]) for item in items), strict=True)
        for joint, single in zip(together, alone, strict=True):
            assert np.isfinite(joint).all()
            assert_allclose(joint, np.concatenate(single), **CLOSE)
        assert np.ptp(together[0], axis=0).min() > 1e-3


def test_atom_order_does_not_matter(cases):
    generator = np.random.default_rng(0)
    for model, items in cases:
        items = [Chem.MolFromSmiles(item) if isinstance(item, str) else item for item in items]
        renumbered, orders, first = [], [], 0
        for item in items:
            is_structure = isinstance(item, ase.Atoms)
            order = generator.permutation(len(item) if is_structure else item.GetNumAtoms())
            renumbered.append(
                item[order] if is_structure else Chem.RenumberAtoms(item, order.tolist())
            )
            orders.append(first + order)
            first += len(order)
        (graphs, atoms), (new_graphs, new_atoms) = predict(model, items), predict(model, renumbered)
        assert_allclose(new_graphs, graphs, **CLOSE)
        assert_allclose(new_atoms, atoms[np.concatenate(orders)], **CLOSE)


def test_rotation_and_translation_do_not_matter(cases):
    for model, items in cases[:2]:
        moved = copy.deepcopy(items)
        for atoms in moved:
            atoms.rotate(71, (1, 2, -3), rotate_cell=True)
            atoms.translate((103.0, -7.0, 0.4))
        for before, after in zip(predict(model, items), predict(model, moved), strict=True):
            assert_allclose(after, before, **CLOSE)


def test_the_choice_of_cell_does_not_matter(build, conv, scheme):
    model = build("crystals", conv, scheme)
    assert not model.inputs.encoders
    for cell in crystals()[:3]:
        (total, level), shares = (values.squeeze() for values in predict(model, [cell]))
        supercell = cell.repeat((3, 1, 2))
        supercell.translate((0.3, 1.7, 9.0))
        supercell.wrap()
        graphs, atoms = predict(model, [supercell])
        assert_allclose(graphs[0], [6 * total, level], **CLOSE)
        assert_allclose(atoms[:, 0], np.tile(shares, 6), **CLOSE)


def test_a_batch_without_edges_trains(cases):
    for model, items in cases[::2]:
        lone = ["C", "[Na+]"] if isinstance(items[0], str) else [ase.Atoms("O"), ase.Atoms("C")]
        outputs = model(batch_of(model, lone))
        gradients = torch.autograd.grad(sum(o.sum() for o in outputs), list(model.parameters()))
        assert all(gradient.isfinite().all() for gradient in gradients)


def test_every_parameter_learns(cases):
    model, items = cases[0]
    loss = sum(output.square().sum() for output in model(batch_of(model, items)))
    names, parameters = zip(*model.named_parameters(), strict=True)
    gradients = torch.autograd.grad(loss, parameters)
    assert [name for name, grad in zip(names, gradients, strict=True) if not grad.any()] == []


def test_the_export_matches_whatever_the_edge_order(cases, scheme, tmp_path):
    model, items = cases[scheme % len(cases)]
    export_model(model, tmp_path / "model.pt")
    batch = batch_of(model, items)
    order = torch.randperm(batch["edge_index"].size(1))
    inputs = {name: batch[name] for name in input_fields(model)}
    inputs |= {name: batch[name][order] for name in ("shifts", "bond_categories") if name in batch}
    outputs = torchscript.load(tmp_path / "model.pt")(
        inputs | {"edge_index": batch["edge_index"][:, order]}
    )
    graphs, atoms = predict(model, items)
    assert_allclose(torch.stack([outputs["total"], outputs["level"]], 1), graphs, **CLOSE)
    if atoms.size:
        assert_allclose(outputs["share"], atoms[:, 0], **CLOSE)
