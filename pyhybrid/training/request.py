"""Settles the config of a run from a file, overrides and the folder being resumed. No torch."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyhybrid.config import Config
from pyhybrid.errors import InputError
from pyhybrid.settings import build_config, flatten, read_settings
from pyhybrid.training.folder import CONFIG, check_folder

SAMPLE_PATH = Path(__file__).parents[1] / "data" / "qm9_sample.extxyz.gz"
_SAMPLE = {
    "data": SAMPLE_PATH,
    "targets": "g298",
    "model.scheme": 4,
    "model.layers": 3,
    "model.hidden": 32,
    "training.epochs": 20,
    "training.batch_size": 32,
}


def config_from_request(
    path: str | os.PathLike[str] | None, overrides: Mapping[str, Any], resume: bool
) -> Config:
    settings = (read_settings(Path(path)) if path else {}) | flatten(overrides)
    config = build_config(settings)
    if resume and not config.out:
        raise InputError("--resume needs --out, the folder of the run to continue")
    if config.out:
        check_folder(Path(config.out), resume)
    if resume and (saved := Path(str(config.out), CONFIG)).exists():
        return build_config(read_settings(saved) | settings)
    if config.data is not None:
        return config
    if resume or path:
        raise InputError(f"{path or config.out} names no data; pass --data")
    return build_config(_SAMPLE | {k: v for k, v in settings.items() if k != "data"})
