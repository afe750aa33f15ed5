"""What holds for the forces of every smooth convolution in every scheme."""

import ase
import ase.build
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from specimens import batch_of, crystals, molecules, predict

from pyhybrid.deploy import torchscript
from pyhybrid.deploy.export import export_model
from pyhybrid.errors import InputError
from pyhybrid.nn.convs import CONVS

SMOOTH = [name for name, conv in CONVS.items() if conv.radial]
STEP, CUTOFF = 1e-6, 4.0


@pytest.fixture(params=[(conv, scheme) for conv in SMOOTH for scheme in (1, 2, 3, 4)], ids=str)
def models(request, build):
    """For molecules, and for crystals."""
    return (
        build("molecules", *request.param, ("total", "forces")),
        build("crystals", *request.param, ("total", "forces", "stress")),
    )


def slope(model, atoms, change):
    """The central difference of the energy along `change(atoms, step)`."""
    ends = [atoms.copy(), atoms.copy()]
    for end, step in zip(ends, (STEP, -STEP), strict=True):
        change(end, step)
    energies = predict(model, ends)[0][:, 0]
    return (energies[0] - energies[1]) / (2 * STEP)


def test_forces_are_the_gradient_of_the_energy(models):
    lone = ase.build.molecule("H2O") + ase.Atoms("O", [(9, 0, 0)])
    at_cutoff = ase.Atoms("OHO", [(0, 0, 0), (0, 1, 0), (CUTOFF, 0, 0)])
    linear, ethanol = molecules()[:2]
    generator = np.random.default_rng(0)
    cases = [(models[0], atoms) for atoms in (linear, ethanol, lone, at_cutoff)]
    for model, atoms in [*cases, *((models[1], atoms) for atoms in crystals()[:3])]:
        assert not model.inputs.encoders
        direction = generator.normal(size=(len(atoms), 3))
        expected = slope(model, atoms, lambda end, step, d=direction: end.translate(step * d))
        assert_allclose(
            -(predict(model, [atoms])[1] * direction).sum(), expected, rtol=1e-4, atol=1e-5
        )


def test_stress_is_the_gradient_under_strain(models):
    strain = np.array([[0.3, 0.7, -0.2], [0.7, -1.0, 0.5], [-0.2, 0.5, 0.9]])
    for atoms in crystals()[:3]:
        expected = slope(
            models[1],
            atoms,
            lambda end, step: end.set_cell(end.cell @ (np.eye(3) + step * strain), True),
        )
        stress = predict(models[1], [atoms])[0][0, 1:]
        matrix = stress[[[0, 5, 4], [5, 1, 3], [4, 3, 2]]]
        assert_allclose(
            (matrix * strain).sum() * atoms.get_volume(), expected, rtol=1e-4, atol=1e-5
        )


def test_energy_and_forces_do_not_jump_at_the_cutoff(models):
    inside, outside = (
        predict(models[0], [ase.Atoms("OHOH", [(0, 0, 0), (0, 1, 0), (d, 0, 0), (d + 1, 0, 0)])])
        for d in (CUTOFF - 1e-7, CUTOFF + 1e-7)
    )
    for before, after in zip(inside, outside, strict=True):
        assert_allclose(before, after, atol=1e-5)


def test_forces_turn_with_the_molecule(models):
    ethanol = molecules()[1]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    turned = ase.Atoms(ethanol.numbers, ethanol.positions @ rotation)
    assert_allclose(
        predict(models[0], [turned])[1], predict(models[0], [ethanol])[1] @ rotation, atol=1e-8
    )


def test_in_training_no_gradient_passes_between_graphs(models):
    model, batch = models[0], batch_of(models[0], molecules()[:3])
    positions, first = batch["positions"].requires_grad_(), int(batch["ptr"][1])
    energies, forces = model.train()(batch)
    model.eval()
    (gradient,) = torch.autograd.grad(energies[0, 0] + forces[:first].square().sum(), positions)
    assert gradient[:first].any()
    assert not gradient[first:].any()


def test_a_loss_on_forces_has_the_right_gradient(models):
    model, batch = models[1].train(), batch_of(models[1], crystals()[1:3])
    parameters = list(model.parameters())
    torch.manual_seed(0)
    direction = [torch.randn_like(parameter) for parameter in parameters]

    def loss_after(step):
        for parameter, change in zip(parameters, direction, strict=True):
            parameter.data += step * change
        return sum(output.square().sum() for output in model(batch))

    above, below = loss_after(STEP).item(), loss_after(-2 * STEP).item()
    gradients = torch.autograd.grad(loss_after(STEP), parameters)
    model.eval()
    along = sum(
        (gradient * change).sum() for gradient, change in zip(gradients, direction, strict=True)
    )
    assert along.item() == pytest.approx((above - below) / (2 * STEP), rel=1e-5)


@pytest.mark.parametrize("conv", SMOOTH)
def test_an_export_gives_the_same_forces_and_stress(build, conv, tmp_path):
    model = build("crystals", conv, 4, ("total", "forces", "stress"))
    export_model(model, tmp_path / "model.pt")
    exported, (graphs, forces) = torchscript.load(tmp_path / "model.pt"), predict(model, crystals())
    for _ in range(3):  # TorchScript optimises after the first calls
        outputs = exported(batch_of(model, crystals()))
        assert_allclose(outputs["stress"], graphs[:, 1:], atol=1e-8)
        assert_allclose(outputs["forces"], forces, atol=1e-8)

    atoms = crystals()[2]  # and the traced pass, which the C++ API calls
    batch, (graphs, forces) = batch_of(model, [atoms]), predict(model, [atoms])
    ones = torch.ones(len(atoms), dtype=torch.float64)
    more = {"owned": ones, "inverse_volume": ones[:1] / atoms.get_volume()}
    outputs = exported.evaluate(batch | more | {"numbers": batch["numbers"].long()})
    assert_allclose(torch.cat([outputs["total"], outputs["stress"][0]]), graphs[0], atol=1e-8)
    assert_allclose(outputs["forces"], forces, atol=1e-8)


@pytest.mark.parametrize("conv", [name for name in CONVS if name not in SMOOTH])
def test_other_convolutions_are_refused_for_forces(build, conv):
    with pytest.raises(InputError, match=", ".join(SMOOTH)):
        build("molecules", conv, 2, ("total", "forces"))
