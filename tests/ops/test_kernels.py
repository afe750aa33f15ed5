"""What every differentiable operator must satisfy."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pyhybrid import ops
from pyhybrid.checks.cases import CASES
from pyhybrid.checks.kernels import derivatives, is_real, on_device
from pyhybrid.deploy import torchscript


@pytest.fixture(params=CASES, scope="module")
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def both(case, device):
    """both(nodes, width, seed) -> the same arguments on the device, and on the CPU."""

    def both(nodes, width, seed=0):
        torch.manual_seed(seed)
        arguments = case.arguments(nodes, width)
        return on_device(arguments, device), arguments

    return both


def assert_all_close(actual, expected, tolerance=1e-9):
    for ours, theirs in zip(actual, expected, strict=True):
        scale = max(1, float(theirs.abs().max())) if theirs.numel() else 1
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * scale)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(nodes=st.integers(0, 120), width=st.integers(1, 50), seed=st.integers(0, 999))
def test_values_and_two_derivatives_match_the_reference(case, both, nodes, width, seed):
    ours, theirs = both(nodes, width, seed)
    assert_all_close(derivatives(case.operator, ours), derivatives(case.reference, theirs))


@pytest.mark.emulated
@pytest.mark.parametrize(("nodes", "width"), [(0, 4), (1, 1), (9, 67), (55, 6)])
def test_sizes_at_the_edges_of_warps_and_tiles(case, both, nodes, width):
    ours, theirs = both(nodes, width)
    assert_all_close(derivatives(case.operator, ours), derivatives(case.reference, theirs))


@pytest.mark.parametrize("width", [6, 7, 16, 45])
def test_float32_is_about_as_exact_as_plain_torch(case, both, device, width):
    arguments = [a.float() if is_real(a) else a for a in both(150, width)[1]]
    exact = derivatives(case.reference, arguments)
    ours = derivatives(case.operator, on_device(arguments, device), torch.float32)
    plain = derivatives(case.reference, on_device(arguments, device), torch.float32)
    for truth, our, their in zip(exact, ours, plain, strict=True):
        assert (our - truth).norm() <= 2 * (their - truth).norm() + 5e-7 * truth.norm()


@pytest.mark.emulated
def test_each_gradient_can_be_had_alone(case, both):
    ours, theirs = both(8, 5)
    for only in range(sum(map(is_real, ours))):
        assert_all_close(
            derivatives(case.operator, ours, only=only),
            derivatives(case.reference, theirs, only=only),
        )


def test_derivatives_match_finite_differences(case, both):
    arguments = [a.requires_grad_() if is_real(a) else a for a in both(6, 3)[0]]
    assert torch.autograd.gradcheck(case.operator, arguments, fast_mode=True)
    assert torch.autograd.gradgradcheck(case.operator, arguments, fast_mode=True)


def test_threads_give_the_same_result_every_time(case, both):
    arguments = both(700, 30)[0]
    before = torch.get_num_threads()
    results = []
    for threads in (1, 3, 3):
        torch.set_num_threads(threads)
        results.append(derivatives(case.operator, arguments))
    torch.set_num_threads(before)
    assert_all_close(results[1], results[0])
    assert_all_close(results[2], results[1], tolerance=0)


@pytest.mark.emulated
@pytest.mark.parametrize("step", [1, 2])
def test_strided_views_are_read_right(case, both, step):
    def as_view(tensor):
        wide = tensor.new_zeros(*tensor.shape[:-1], 3 * tensor.shape[-1])
        return wide[..., : step * tensor.shape[-1] : step].copy_(tensor)

    arguments = both(20, 5)[0]
    views = [as_view(a) if isinstance(a, torch.Tensor) else a for a in arguments]
    assert_all_close(derivatives(case.operator, views), derivatives(case.operator, arguments))


def test_torchscript_and_compile_agree_with_eager(case, both):
    torch.compiler.reset()
    compiled = torch.compile(case.operator, fullgraph=True, dynamic=True, backend="aot_eager")
    for function, order in ((torchscript.script(case.operator), 2), (compiled, 1)):
        arguments = both(20, 5)[0]
        assert_all_close(
            derivatives(function, arguments, order=order),
            derivatives(case.operator, arguments, order=order),
        )


@pytest.mark.emulated
def test_bad_arguments_raise(case, both, device):
    arguments = both(20, 5)[0]
    checks_values = device.type == "cpu" and case is not CASES["dropout"]  # any seed is right
    for position, argument in enumerate(arguments):
        if not isinstance(argument, torch.Tensor):
            continue
        faults = [
            argument[None],
            argument.half(),
            argument[:, 1:] if argument.dim() == 4 else argument[..., 1:],
        ]
        if case in (CASES["silu"], CASES["pools"], CASES["dropout"]):  # any width is right
            faults.pop()
        if not is_real(argument):
            # These stop a real GPU for good; tests/gpu tries them in processes of their own.
            faults[2:] = [argument - 99, argument + 99] if checks_values else []
        for fault in faults:
            with pytest.raises((ValueError, TypeError, IndexError)):
                case.operator(*arguments[:position], fault, *arguments[position + 1 :])


def test_under_autocast_results_are_float32_and_near_the_exact_ones(case, both, device):
    ours, theirs = both(20, 16)
    with torch.autocast(device.type, torch.bfloat16):
        result = case.operator(*(a.bfloat16() if is_real(a) else a for a in ours))
    exact = case.reference(*theirs)
    assert result.dtype == torch.float32
    assert (result.cpu() - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("name", ["linear", "activated_linear"])
def test_wide_layers_match_the_reference(name, device):
    """Their products take another path, over packed strips."""
    arguments = CASES[name].arguments(250, 141)
    ours = derivatives(ops.linear, on_device(arguments, device))
    assert_all_close(ours, derivatives(CASES[name].reference, arguments))


def test_threads_share_the_queries_of_a_graph_that_outweighs_the_others(device):
    arguments = [*torch.randn(3, 310, 1, 5, dtype=torch.float64), torch.tensor([0, 4, 304, 310])]
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    ours = derivatives(ops.segment_attention, on_device(arguments, device))
    torch.set_num_threads(before)
    assert_all_close(ours, derivatives(CASES["attention"].reference, arguments))


def test_nodes_that_tie_for_a_maximum_share_its_gradient(device):
    x = torch.tensor([[1.0], [3], [3], [2]], device=device, requires_grad=True)
    ops.pools(x, torch.tensor([0, 3, 4], device=device))[:, 2].sum().backward()
    assert x.grad.flatten().tolist() == [0, 0.5, 0.5, 1]


def test_dropout_is_independent_between_rows_columns_and_calls(device):
    torch.manual_seed(0)
    first, second = (ops.dropout(torch.ones(2000, 50, device=device), 0.2) - 1 for _ in range(2))
    assert first.unique().tolist() == [-1, 0.25]
    others = [second, first.roll(1, 0), first.roll(1, 1), first.roll((1, -1), (0, 1))]
    assert abs(first.mean()) < 0.006  # four standard errors
    assert all(abs((first * other).mean()) < 0.003 for other in others)


def test_a_third_derivative_is_refused():
    with pytest.raises(NotImplementedError, match="third"):
        derivatives(ops.linear, CASES["activated_linear"].arguments(4, 3), order=3)


@pytest.mark.emulated
def test_attention_survives_huge_scores_and_keeps_nan_within_its_graph(device):
    torch.manual_seed(0)
    q, k, v = (1000 * torch.randn(40, 2, 4)).repeat(3, 1, 1, 1)
    ptr = torch.tensor([0, 25, 40])
    expected = CASES["attention"].reference(q, k, v, ptr)
    q[:25] = torch.nan
    result = ops.segment_attention(*on_device([q, k, v, ptr], device)).cpu()
    assert result[:25].isnan().all()
    torch.testing.assert_close(result[25:], expected[25:])


def test_portable_kernels_match_too(device):
    if device.type != "cpu":
        pytest.skip("they are the CPU's")
    chosen = "match_the_reference or float32"
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen]
    result = subprocess.run(
        command, env=os.environ | {"ATEN_CPU_CAPABILITY": "default"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
