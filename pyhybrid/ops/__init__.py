"""Native operators, usable in any torch model, in TorchScript and under `torch.compile`."""

from pyhybrid.ops.library import LIBRARY_PATH

__all__ = ["LIBRARY_PATH"]
