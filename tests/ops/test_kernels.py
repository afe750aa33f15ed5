"""What every differentiable operator must satisfy."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel_cases import CASES

from pyhybrid import ops


@pytest.fixture(params=CASES, scope="module")
def case(request):
    return CASES[request.param]


def is_real(argument):
    return isinstance(argument, torch.Tensor) and argument.is_floating_point()


def arguments_of(case, nodes, width, seed=0):
    torch.manual_seed(seed)
    return case.arguments(nodes, width)


def derivatives(function, arguments, dtype=torch.float64, order=2, only=None):
    """The result, then the gradients of a fixed projection of it, then the same of those."""
    arguments = [a.detach().to(dtype) if is_real(a) else a for a in arguments]
    inputs = [a for a in arguments if is_real(a)]
    inputs = [a.requires_grad_() for a in (inputs if only is None else inputs[only : only + 1])]
    latest = [function(*arguments)]
    results = list(latest)
    for step in range(order):
        # Squares make each cotangent depend on the inputs, as a loss on forces does.
        projection = 0 * inputs[0].sum() + sum(
            (t * torch.arange(t.numel()).cos().view(t.shape) + 0.01 * t.square()).sum()
            for t in latest
        )
        latest = torch.autograd.grad(
            projection, inputs, create_graph=step + 1 < order, materialize_grads=True
        )
        results += latest
    return [t.detach().double() for t in results]


def assert_all_close(actual, expected, tolerance=1e-9):
    for ours, theirs in zip(actual, expected, strict=True):
        scale = max(1, float(theirs.abs().max())) if theirs.numel() else 1
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * scale)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(nodes=st.integers(0, 120), width=st.integers(1, 50), seed=st.integers(0, 999))
def test_values_and_two_derivatives_match_the_reference(case, nodes, width, seed):
    arguments = arguments_of(case, nodes, width, seed)
    assert_all_close(derivatives(case.operator, arguments), derivatives(case.reference, arguments))


@pytest.mark.parametrize("width", [6, 7, 16, 45])
def test_float32_is_about_as_exact_as_plain_torch(case, width):
    arguments = [a.float() if is_real(a) else a for a in arguments_of(case, 150, width)]
    exact = derivatives(case.reference, arguments)
    ours = derivatives(case.operator, arguments, torch.float32)
    plain = derivatives(case.reference, arguments, torch.float32)
    for truth, our, their in zip(exact, ours, plain, strict=True):
        assert (our - truth).norm() <= 2 * (their - truth).norm() + 5e-7 * truth.norm()


def test_each_gradient_can_be_had_alone(case):
    arguments = arguments_of(case, 20, 5)
    for only in range(sum(map(is_real, arguments))):
        assert_all_close(
            derivatives(case.operator, arguments, only=only),
            derivatives(case.reference, arguments, only=only),
        )


def test_derivatives_match_finite_differences(case):
    arguments = [a.requires_grad_() if is_real(a) else a for a in arguments_of(case, 6, 3)]
    assert torch.autograd.gradcheck(case.operator, arguments, fast_mode=True)
    assert torch.autograd.gradgradcheck(case.operator, arguments, fast_mode=True)


def test_threads_give_the_same_result_every_time(case):
    arguments = arguments_of(case, 700, 30)
    before = torch.get_num_threads()
    results = []
    for threads in (1, 3, 3):
        torch.set_num_threads(threads)
        results.append(derivatives(case.operator, arguments))
    torch.set_num_threads(before)
    assert_all_close(results[1], results[0])
    assert_all_close(results[2], results[1], tolerance=0)


@pytest.mark.parametrize("step", [1, 2])
def test_strided_views_are_read_right(case, step):
    def as_view(tensor):
        wide = tensor.new_zeros(*tensor.shape[:-1], 3 * tensor.shape[-1])
        return wide[..., : step * tensor.shape[-1] : step].copy_(tensor)

    arguments = arguments_of(case, 20, 5)
    views = [as_view(a) if isinstance(a, torch.Tensor) else a for a in arguments]
    assert_all_close(derivatives(case.operator, views), derivatives(case.operator, arguments))


def test_torchscript_and_compile_agree_with_eager(case):
    torch.compiler.reset()
    compiled = torch.compile(case.operator, fullgraph=True, dynamic=True, backend="aot_eager")
    for function, order in ((torch.jit.script(case.operator), 2), (compiled, 1)):
        arguments = arguments_of(case, 20, 5)
        assert_all_close(
            derivatives(function, arguments, order=order),
            derivatives(case.operator, arguments, order=order),
        )


def test_bad_arguments_raise(case):
    arguments = arguments_of(case, 20, 5)
    for position, argument in enumerate(arguments):
        if not isinstance(argument, torch.Tensor):
            continue
        faults = [
            argument[None],
            argument.half(),
            argument[:, 1:] if argument.dim() == 4 else argument[..., 1:],
        ]
        if case is CASES["silu"]:  # any shape is right
            faults.pop()
        if not is_real(argument):
            faults = [*faults[:2], argument - 99, argument + 99]
        for fault in faults:
            with pytest.raises((ValueError, TypeError, IndexError)):
                case.operator(*arguments[:position], fault, *arguments[position + 1 :])


def test_a_third_derivative_is_refused():
    with pytest.raises(NotImplementedError, match="third"):
        derivatives(ops.linear, arguments_of(CASES["activated_linear"], 4, 3), order=3)


def test_attention_survives_huge_scores_and_keeps_nan_within_its_graph():
    torch.manual_seed(0)
    q, k, v = (1000 * torch.randn(40, 2, 4)).repeat(3, 1, 1, 1)
    ptr = torch.tensor([0, 25, 40])
    expected = CASES["attention"].reference(q, k, v, ptr)
    q[:25] = torch.nan
    result = ops.segment_attention(q, k, v, ptr)
    assert result[:25].isnan().all()
    torch.testing.assert_close(result[25:], expected[25:])


def test_portable_kernels_match_too():
    chosen = "match_the_reference or float32"
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", chosen]
    result = subprocess.run(
        command, env=os.environ | {"ATEN_CPU_CAPABILITY": "default"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
