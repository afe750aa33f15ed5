"""Which device a process computes on."""

import torch

from pyhybrid import ops
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.ranks import World


def why_no_gpu() -> str:
    """Empty if a GPU can be used."""
    if not torch.cuda.is_available():
        built = torch.version.cuda or torch.version.hip
        return "torch sees no GPU" if built else "torch is built for the CPU alone"
    if ops.gpu_backend()[0] not in ("CUDA", "HIP"):
        return "pyhybrid is built for the CPU alone; install it again where nvcc or hipcc is found"
    return ""


def takes_gpu(wanted: str, world: World) -> bool:
    """For a value of `training.device`. It puts nothing on a GPU."""
    if wanted == "cpu":
        return False
    if cause := next(filter(None, world.gather(why_no_gpu())), ""):
        if wanted == "gpu":
            raise InputError(f"training.device is gpu, but {cause}")
        if torch.cuda.is_available():
            log.info(f"The GPU stays idle: {cause}")
    return not cause


def choose_device(wanted: str, world: World) -> torch.device:
    """Ranks take their host's GPUs in turn; one process takes torch's current GPU."""
    if not takes_gpu(wanted, world):
        return torch.device("cpu")
    if world.size > 1:
        torch.cuda.set_device(world.local_rank % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())


def generator_of(device: torch.device) -> torch.Generator:
    if device.type == "cpu":
        return torch.default_generator
    return torch.cuda.default_generators[device.index]
