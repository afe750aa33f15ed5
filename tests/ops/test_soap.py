import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pyhybrid.checks.soap import soap_error
from pyhybrid.config import TrainingConfig
from pyhybrid.ops.soap import soap_blocks, soap_step
from pyhybrid.training.optimiser import Optimiser


@pytest.mark.emulated
def test_the_first_steps_equal_the_reference(device):
    assert soap_error(device, [(5, 9), (3,), (1, 1)], steps=3) < 1e-8


def test_steps_between_refreshes_and_matrices_in_blocks_equal_the_reference(device):
    assert soap_error(device, [(64, 64), (70, 131), (47,)], steps=45) < 1e-6


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 70), st.integers(1, 70)), min_size=1, max_size=3))
def test_any_shapes_equal_the_reference(device, shapes):
    assert soap_error(device, shapes, steps=4) < 1e-6


def run(gradients, stopped=0):
    """The weights and the state, for gradients [steps, rows, columns]."""
    blocks, size = soap_blocks([gradients.shape[1:]])
    weights, state = gradients.new_ones(gradients[0].numel()), gradients.new_zeros(size)
    for step, gradient in enumerate(gradients.flatten(1), 1):
        controls = gradients.new_tensor([step, 0.01, 1, stopped])
        soap_step(weights, state, gradient, blocks.to(gradients.device), controls, 0.0)
    return weights, state


@pytest.mark.parametrize("scale", [0, 1e-25, 1e-4, 1])
def test_bases_stay_orthonormal_in_float32_when_gradients_have_rank_one(device, scale):
    torch.manual_seed(0)
    gradients = scale * torch.randn(400, 1, 1) * torch.randn(48, 1) * torch.randn(48)
    gradients[:, 5] = 0
    weights, state = run(gradients.to(device))
    assert weights.isfinite().all() and state.isfinite().all()
    for basis in state.view(6, 48, 48)[[2, 4]].cpu():
        torch.testing.assert_close(basis @ basis.T, torch.eye(48), atol=1e-5, rtol=0)


def test_a_stopped_step_changes_nothing(device):
    weights, state = run(torch.full((2, 3, 4), torch.nan, device=device), stopped=1)
    assert (weights == 1).all() and not state.any()


def test_threads_do_not_change_the_result():
    gradients, threads, results = torch.randn(22, 130, 130), torch.get_num_threads(), []
    try:
        for count in (1, 3):
            torch.set_num_threads(count)
            results.append(run(gradients))
    finally:
        torch.set_num_threads(threads)
    torch.testing.assert_close(*results, atol=0, rtol=0)


@pytest.mark.parametrize(
    "block", [[1, 2, 2, 2, 0], [0, 2, 2, 2, 1], [0, 0, 2, 2, 0], [0, 1, 2, 2, 0]]
)
def test_blocks_that_do_not_fit_are_refused(block):
    weights, controls = torch.zeros(4), torch.tensor([1.0, 1, 1, 0])
    with pytest.raises(ValueError, match=r"does not fit|state must have"):
        soap_step(weights, torch.zeros(24), weights, torch.tensor([block]), controls, 0.0)


def test_bases_are_still_renewed_after_more_steps_than_float32_counts():
    optimiser = Optimiser(torch.nn.Linear(3, 3, bias=False), TrainingConfig())
    bases = []
    for step in range(22):
        if step == 1:
            optimiser.restore(optimiser.state() | {"steps": 30_000_001})
        optimiser.start_step(0.01)
        optimiser.set_gradient([torch.randn(9)])
        optimiser.update()
        bases.append(tuple(optimiser.state()["soap"][18:27].tolist()))
    assert len(set(bases)) == 2 and optimiser.good_steps == 30_000_022


def test_it_is_far_ahead_of_adamw_on_an_ill_conditioned_fit(device):
    torch.manual_seed(0)
    inputs = torch.randn(256, 16) * torch.logspace(0, -2, 16) @ torch.randn(16, 16).svd().U
    inputs, truth, losses = inputs.to(device), torch.randn(16, 8, device=device), {}
    for name in ("soap", "adamw"):
        model = torch.nn.Linear(16, 8, device=device)
        optimiser = Optimiser(model, TrainingConfig(optimiser=name, weight_decay=0))
        for step in range(600):
            losses[name] = (model(inputs) - inputs @ truth).square().mean()
            optimiser.start_step(0.1 * (1 - step / 600))
            optimiser.set_gradient(torch.autograd.grad(losses[name], optimiser.parameters))
            optimiser.update()
    assert losses["soap"] < losses["adamw"] / 4
