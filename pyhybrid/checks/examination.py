"""What `doctor` finds out."""

import functools
import platform
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import torch

from pyhybrid import ops
from pyhybrid.checks.cases import CASES, Case
from pyhybrid.checks.encodings import encoding_errors
from pyhybrid.checks.kernels import TOLERANCES, kernel_errors
from pyhybrid.checks.soap import soap_error
from pyhybrid.devices import why_no_gpu
from pyhybrid.ranks import World

_ENCODING_TOLERANCE = 1e-6  # they are computed in float64, and returned in float32
_SOAP_TOLERANCE = 1e-6

_Rows = dict[str, tuple[str, bool]]  # By kernel: what was found, and whether that is right.


@dataclass(frozen=True)
class Findings:
    device: str
    rows: _Rows

    @property
    def wrong(self) -> list[str]:
        return [name for name, (_, right) in self.rows.items() if not right]

    def __str__(self) -> str:
        lines = [f"{self.device}: the largest errors against plain torch in float64"]
        for name, (found, right) in self.rows.items():
            lines.append(f"  {name:24}{'ok' if right else 'WRONG':7}{found}")
        return "\n".join(lines)


def describe_installation(world: World) -> list[str]:
    backend, architectures = ops.gpu_backend()
    gpus = [torch.cuda.get_device_name(i) for i in range(torch.cuda.device_count())]
    cause = why_no_gpu()
    facts = {
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "torch": torch.__version__,
        "Operators": ops.LIBRARY_PATH,
        "CPU": f"{torch.backends.cpu.get_cpu_capability()}, {torch.get_num_threads()} threads",
        "GPU kernels": f"{backend} for {architectures}" if backend else "none were built",
        "GPUs": f"not used: {cause}" if cause else ", ".join(gpus),
        "MPI": _mpi_library(),
        "Ranks": f"{world.size} on {len(set(world.hosts))} host(s)",
    }
    return [f"{name:13}{fact}" for name, fact in facts.items()]


def examine(device: torch.device) -> Findings:
    rows: _Rows = {}
    for name, case in CASES.items():
        rows |= _attempt(name, functools.partial(_kernel, name, case), device)
    rows |= _attempt("encodings", _encodings, device)
    rows |= _attempt("soap", _soap, device)
    return Findings(torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU", rows)


def _attempt(name: str, check: Callable[[torch.device], _Rows], device: torch.device) -> _Rows:
    try:
        return check(device)
    except RuntimeError as error:  # a failed launch, or the check before first use
        return {name: (str(error).partition("\n")[0], False)}


def _kernel(name: str, case: Case, device: torch.device) -> _Rows:
    errors = kernel_errors(case, device)
    found = ", ".join(f"{x:.0e} in float{8 * dtype.itemsize}" for dtype, x in errors.items())
    return {name: (found, all(errors[dtype] <= most for dtype, most in TOLERANCES.items()))}


def _encodings(device: torch.device) -> _Rows:
    errors = encoding_errors(device)
    return {name: (f"{x:.0e}", x <= _ENCODING_TOLERANCE) for name, x in errors.items()}


def _soap(device: torch.device) -> _Rows:
    error = soap_error(device, [(35, 70), (9,)], steps=22)
    return {"soap": (f"{error:.0e} in float64", error <= _SOAP_TOLERANCE)}


def _mpi_library() -> str:
    """Asked of another process: MPI would open sockets here, or be left loaded but not started."""
    program = (
        "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI; "
        "name, version = MPI.get_vendor(); print(name, '.'.join(map(str, version)))"
    )
    found = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    return found.stdout.strip() or "no library; `mpirun` and `srun` need one; `torchrun` does not"
