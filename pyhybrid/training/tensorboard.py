"""The history of a run, as TensorBoard's event files."""

import contextlib
import importlib.util
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from pyhybrid.config import TrainingConfig
from pyhybrid.errors import InputError

if TYPE_CHECKING:
    from pyhybrid.training.loop import Loop


def check_installed(config: TrainingConfig) -> None:
    if config.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise InputError("training.tensorboard needs that package: pip install tensorboard")


@contextlib.contextmanager
def history_writer(loop: "Loop") -> Iterator[Callable[[], None]]:
    """Yields what writes the epochs that are not written yet."""
    if not (loop.config.tensorboard and loop.trainer.world.first):
        yield lambda: None
        return
    from torch.utils.tensorboard import SummaryWriter

    written = 0

    def write() -> None:
        nonlocal written
        for row in loop.history[written:]:
            for name in row.keys() - {"epoch"}:
                writer.add_scalar(name, row[name], row["epoch"])
        written = len(loop.history)
        writer.flush()

    # A resumed run may go back some epochs, so its events replace all earlier ones.
    with SummaryWriter(str(loop.folder / "tensorboard"), purge_step=1) as writer:
        write()
        yield write
