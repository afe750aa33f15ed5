"""Measures the memory that a piece of work adds to a process at its peak."""

import ctypes
import gc
import re
from pathlib import Path

import torch

from pyhybrid.ops import release_memory


class PeakMemory:
    """Of the resident set, which needs Linux and glibc; or of the GPU, if `on_gpu`."""

    def __init__(self, on_gpu: bool = False) -> None:
        self.on_gpu = on_gpu
        gc.collect()
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
            self.before = torch.cuda.memory_allocated()
            return
        release_memory()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self.before = _status("VmRSS")

    def added(self) -> int:
        """Bytes."""
        return (
            torch.cuda.max_memory_allocated() if self.on_gpu else _status("VmHWM")
        ) - self.before


def _status(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])
