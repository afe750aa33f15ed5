"""`fit`: all that the `train` command does. Settings are checked before torch is imported."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyhybrid.assistant import assistant, hand_over
from pyhybrid.config import Config
from pyhybrid.descriptors import request_descriptors
from pyhybrid.errors import InputError
from pyhybrid.imports import without_collection
from pyhybrid.ranks import current_world
from pyhybrid.reports.plots import warm_up_plots
from pyhybrid.sample import SAMPLE_DATA, SAMPLE_SETTINGS
from pyhybrid.settings import build_config, flatten, read_settings
from pyhybrid.training.folder import CONFIG, check_folder, saved_settings
from pyhybrid.training.tensorboard import check_installed

if TYPE_CHECKING:
    from pyhybrid.training.run import Run


def fit(
    config: str | os.PathLike[str] | None = None, resume: bool = False, **settings: Any
) -> "Run":
    """Train a model and write its run folder.

    `config` is a YAML file. `settings` override it: `data`, `targets`, `out`, `seed`, `scheme`,
    `conv`, `layers`, `hidden`, `heads`, `epochs`, `batch_size`, `ensemble`, `start_from`, and whole
    sections, as in `training={"loss": "mse"}`. `data` is a path, or a list of `ase.Atoms`, PyG
    `Data`, networkx graphs or RDKit molecules that carry their labels.
    """
    items = take_items(settings)
    world = current_world()
    with world.stop_together():
        settled = world.on_first(lambda: _settle(config, settings, resume))
        if settled.training.freeze and not settled.start_from:
            raise InputError("--freeze needs --from, the run whose trunk is to be kept")
        settled.model.check_heads()
        check_installed(settled.training)
        with assistant(world):
            if settled.model.scheme in (2, 4) and not resume:  # A wrong guess costs only time.
                request_descriptors()
            hand_over(warm_up_plots)
            with without_collection():
                from pyhybrid.training.ensemble import train_committee
                from pyhybrid.training.run import train
            return (train if settled.ensemble == 1 else train_committee)(settled, resume, items)


def take_items(settings: dict[str, Any]) -> Any:
    """If the data are no path, return them, and leave a name in their place."""
    if isinstance(settings.get("data"), str | os.PathLike | None):
        return None
    items, settings["data"] = settings["data"], "items"
    if not hasattr(items, "__iter__") and not hasattr(items, "__getitem__"):
        raise InputError(f"data is a path or a list of graphs, not {type(items).__name__}")
    return items


def _settle(
    path: str | os.PathLike[str] | None, overrides: Mapping[str, Any], resume: bool
) -> Config:
    settings = (read_settings(Path(path)) if path else {}) | flatten(overrides)
    config = build_config(settings)
    if resume and not config.out:
        raise InputError("--resume needs --out, the folder of the run to continue")
    if config.out:
        check_folder(Path(config.out), resume)
    if resume and Path(str(config.out), CONFIG).exists():
        before = saved_settings(Path(str(config.out)))
        if (size := before.get("ensemble", 1)) != config.ensemble and "ensemble" in settings:
            raise InputError(
                f"{config.out} was started with ensemble = {size}, not {config.ensemble}"
            )
        return build_config(before | settings)
    if config.start_from:
        from pyhybrid.training.inheritance import with_inherited

        config = build_config(settings := with_inherited(settings, config.start_from))
    if config.data is not None:
        return config
    if path:
        raise InputError(f"{path} names no data; pass --data")
    if resume:
        raise InputError(f"{config.out} holds no run to resume")
    sample = SAMPLE_DATA if settings.get("paper") else SAMPLE_SETTINGS
    return build_config(sample | {k: v for k, v in settings.items() if k != "data"})
