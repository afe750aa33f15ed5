"""TorchScript from Python. Torch 2.16 still has these functions, but no longer in `torch.jit`."""

import contextlib
import os
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from torch.jit import _script, _serialization

import pyhybrid.ops  # noqa: F401 (exports call these operators)


def script(code: Any) -> Any:
    """Compile a module or a function."""
    with _without_deprecation():
        return _script.script(code)


def load(path: str | os.PathLike[str]) -> torch.jit.ScriptModule:
    """The module of a `.pt` export. It is a program, so it must come from a trusted source."""
    with _without_deprecation():
        return _serialization.load(path)


@contextlib.contextmanager
def _without_deprecation() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*deprecated")
        yield
