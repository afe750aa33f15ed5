"""SOAP's steps in plain torch, for one matrix at a time."""

import torch
from torch import Tensor

from pyhybrid.ops.soap import soap_blocks, soap_step

_RATE, _DECAY = 0.0625, 0.5


def soap_reference(weights: Tensor, gradients: Tensor) -> Tensor:
    """A matrix after a step for each of the gradients [steps, rows, columns]."""
    bases = [torch.eye(size, dtype=weights.dtype) for size in weights.shape]
    products = [torch.zeros_like(basis) for basis in bases]
    mean, squares = torch.zeros_like(weights), torch.zeros_like(weights)
    for step, gradient in enumerate(gradients, 1):
        g = bases[0] @ gradient @ bases[1].T
        rows, columns = (_whitening(side) if step > 1 else 1 for side in products)
        products = [0.99 * products[0] + g * columns @ g.T, 0.99 * products[1] + g.T * rows @ g]
        mean, squares = 0.95 * mean + 0.05 * g, 0.99 * squares + 0.01 * g**2
        direction = mean / (1 - 0.95**step) / ((squares / (1 - 0.99**step)).sqrt() + 1e-8)
        weights = weights - _RATE * (_DECAY * weights + bases[0].T @ direction @ bases[1])
        if step <= 20 or step % 20 == 0:
            turns = left, right = [_turn(side) for side in products]
            bases = [turn @ basis for turn, basis in zip(turns, bases, strict=True)]
            products = [turn @ side @ turn.T for turn, side in zip(turns, products, strict=True)]
            mean, squares = left @ mean @ right.T, left**2 @ squares @ right.T**2
    return weights


def _whitening(products: Tensor) -> Tensor:
    return 1.03 / (products.diag() / products.diag().mean() + 0.03)


def _turn(products: Tensor) -> Tensor:
    order = products.diag().argsort(descending=True, stable=True)
    ridged = products / products.trace() + 1e-5 * torch.eye(len(products), dtype=products.dtype)
    return torch.linalg.qr(ridged[order].T).Q.T


def soap_error(device: torch.device, shapes: list[tuple[int, ...]], steps: int) -> float:
    """The kernel's largest error in float64. The bases amplify rounding too much for float32."""
    blocks, size = soap_blocks(shapes)
    count, random = sum(torch.Size(shape).numel() for shape in shapes), torch.Generator()
    values = torch.randn(1 + steps, count, dtype=torch.float64, generator=random.manual_seed(0))
    weights, state = values[0].to(device, copy=True), values.new_zeros(size, device=device)
    for step in range(1, steps + 1):
        controls = torch.tensor([step, _RATE, 4, 0], device=device)
        soap_step(weights, state, 4 * values[step].to(device), blocks.to(device), controls, _DECAY)
    expected = torch.full_like(values[0], torch.nan)
    for start, rows, columns, stride, _ in blocks.tolist():
        places = start + stride * torch.arange(rows).unsqueeze(1) + torch.arange(columns)
        expected[places] = soap_reference(values[0, places], values[1:, places])
    return (weights.cpu() - expected).abs().nan_to_num(torch.inf).max().item()
