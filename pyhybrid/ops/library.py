"""Loads the compiled operators into torch."""

import importlib
from pathlib import Path

import torch

_REBUILD = "in the checkout, run: pip install --force-reinstall --no-deps --no-cache-dir ."


def _load() -> Path:
    try:
        native = importlib.import_module("pyhybrid._native")
    except ModuleNotFoundError:
        raise ImportError("pyhybrid is not compiled; in the checkout, run: pip install .") from None
    if not torch.__version__.startswith(f"{native.torch_version}."):
        raise ImportError(
            f"pyhybrid was built for torch {native.torch_version}, "
            f"but torch {torch.__version__} is installed; {_REBUILD}"
        )
    (path,) = Path(str(native.__file__)).parent.glob("libpyhybrid_ops.*")
    torch.ops.load_library(str(path))
    return path


LIBRARY_PATH = _load()


def release_memory() -> None:
    """Free the memory, at most 256 MiB, that the operators keep for their next results."""
    torch.ops.pyhybrid.release_memory()


def gpu_backend() -> tuple[str, str]:
    """What the GPU kernels were built with, and for which architectures, or two empty texts."""
    return torch.ops.pyhybrid.gpu_backend()
