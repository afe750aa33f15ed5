"""The history of a run, as TensorBoard's event files."""

import importlib.util
from typing import TYPE_CHECKING

from pyhybrid.config import TrainingConfig
from pyhybrid.errors import InputError

if TYPE_CHECKING:
    from pyhybrid.training.loop import Epochs, Loop


def check_installed(config: TrainingConfig) -> None:
    if config.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise InputError("training.tensorboard needs that package: pip install tensorboard")


def logged(loop: "Loop", epochs: "Epochs") -> "Epochs":
    """Passes the epochs on, and writes each if the settings ask for it."""
    if not (loop.config.tensorboard and loop.trainer.world.first):
        yield from epochs
        return
    from torch.utils.tensorboard import SummaryWriter

    def write(row: dict[str, float]) -> None:
        for name in row.keys() - {"epoch"}:
            writer.add_scalar(name, row[name], row["epoch"])

    # A resumed run may go back some epochs, so its events replace all earlier ones.
    with SummaryWriter(str(loop.folder / "tensorboard"), purge_step=1) as writer:
        for row in loop.history:
            write(row)
        for row in epochs:
            write(row)
            writer.flush()
            yield row
