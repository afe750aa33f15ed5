"""Claims a run folder, so that no run is ever overwritten."""

import contextlib
import itertools
import re
import shutil
from pathlib import Path
from typing import Any

from pyhybrid.checkpoint import BEST, LAST
from pyhybrid.config import BEFORE_THEY_WERE_SET, Config
from pyhybrid.errors import InputError
from pyhybrid.files import PARTIAL, locked
from pyhybrid.settings import build_config, flatten, read_settings, to_settings

CONFIG, HISTORY, METRICS = "config.yaml", "history.csv", "metrics.json"
_MAY_CHANGE = (
    "data",
    "out",
    "training.epochs",
    "training.patience",
    "training.minutes",
    "training.device",
)
MAY_MOVE = tuple(f"input.{key}" for key in ("labels", "validation", "test"))


def check_folder(folder: Path, resume: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a run folder")
    if resume and (folder / CONFIG).exists():
        resumable = (folder / LAST).exists() or member_folder(folder, 1).is_dir()
        if (folder / BEST).exists() and not resumable:
            raise InputError(
                f"{folder} has a model but no {LAST} to resume from; use another --out"
            )
        return
    for name in (CONFIG, BEST, LAST, HISTORY, METRICS):
        if (folder / name).exists():
            raise InputError(
                f"{folder} holds another run's {name}; pass --resume, or another --out"
            )


def saved_settings(folder: Path) -> dict[str, Any]:
    return flatten(BEFORE_THEY_WERE_SET) | read_settings(folder / CONFIG)


def check_same_settings(folder: Path, config: Config) -> None:
    saved = to_settings(build_config(saved_settings(folder)))
    for key, value in to_settings(config).items():
        free = key in (*_MAY_CHANGE, *MAY_MOVE, "training.tensorboard") or key.startswith("search.")
        if not free and value != saved[key]:
            raise InputError(f"{folder} was started with {key} = {saved[key]}, not {value}")


def member_folder(folder: Path, number: int) -> Path:
    """The run of one member of the committee in `folder`, counted from 1."""
    return folder / f"member_{number}"


def new_folder(data: Path) -> Path:
    """runs/<data's name>-<first free number>."""
    name = re.split(r"[.*?[]", data.name)[0] or "data"  # It may be a pattern.
    for number in itertools.count(1):
        folder = Path("runs", f"{name}-{number}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def claim(folder: Path, resume: bool, held: contextlib.ExitStack) -> None:
    """Keep other processes out of the folder until `held` closes."""
    try:
        held.enter_context(locked(folder, wait=False))
    except BlockingIOError:
        raise InputError(f"another process is training in {folder}") from None
    check_folder(folder, resume)
    for leftover in folder.glob(f"{PARTIAL}*") if resume else ():
        shutil.rmtree(leftover)
