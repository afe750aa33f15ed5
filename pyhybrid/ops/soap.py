"""The step of the SOAP optimiser; `csrc/soap/step.h` gives the formulas."""

import itertools
import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

import pyhybrid.ops.library  # noqa: F401

# Larger matrices are cut into blocks, so that a step costs the same per weight at any width.
_LONGEST_SIDE = 64


def soap_blocks(shapes: Iterable[Sequence[int]]) -> tuple[Tensor, int]:
    """For tensors that lie one after another in a vector: their blocks, and the state's size.

    A block is a row of (start, rows, columns, stride, start of its state). A vector is one row.
    """
    blocks, start, state = [], 0, 0
    for shape in shapes:
        height, width = math.prod(shape[:-1]), math.prod(shape[-1:])
        for (top, bottom), (left, right) in itertools.product(_spans(height), _spans(width)):
            rows, columns = bottom - top, right - left
            blocks.append([start + top * width + left, rows, columns, width, state])
            state += 2 * (rows * columns + rows**2 + columns**2)
        start += height * width
    return torch.tensor(blocks), state


def soap_step(
    weights: Tensor,
    state: Tensor,
    gradient: Tensor,
    blocks: Tensor,
    controls: Tensor,
    weight_decay: float,
) -> None:
    """Changes `weights` and `state`, which starts as zeros.

    `controls` are float32: the step, from 1; the rate; the gradient's divisor; 1 to do nothing.
    """
    torch.ops.pyhybrid.soap(weights, state, gradient, blocks, controls, weight_decay)


def _spans(size: int) -> list[tuple[int, int]]:
    count = -(-size // _LONGEST_SIDE)
    return [(size * i // count, size * (i + 1) // count) for i in range(count)]
