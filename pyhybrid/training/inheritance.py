"""The settings that a fine-tuned run takes over from the run that it starts from."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyhybrid.checkpoint import BEST, LAST
from pyhybrid.config import TargetConfig
from pyhybrid.data import Dataset
from pyhybrid.datasets import absolute
from pyhybrid.deploy.predictor import load
from pyhybrid.errors import InputError
from pyhybrid.nn import Target, resolve_model
from pyhybrid.settings import build_config, to_settings
from pyhybrid.training.folder import CONFIG, saved_settings

_OF_THE_SPLIT = tuple(
    f"input.{key}"
    for key in ("split", "validation_fraction", "test_fraction", "validation", "test")
)


def with_inherited(given: Mapping[str, Any], run: str) -> dict[str, Any]:
    """The `given` settings over those of that run, whose model they must not contradict."""
    given = {key: value for key, value in given.items() if value is not None}
    source = load(run).model
    config, profile = source.config, source.profile
    facts = profile.geometric, profile.periodic, profile.differentiated, profile.elements
    inherited = {f"model.{name}": value for name, value in dataclasses.asdict(config).items()}
    inherited["model.input_dropout"] = None  # it depends on the size of the new set
    for name in ("encoders", "pooling"):
        if config == resolve_model(dataclasses.replace(config, **{name: None}), *facts):  # type: ignore[arg-type]
            inherited[f"model.{name}"] = None  # the default, which depends on the data
    if profile.cutoff:
        inherited["input.cutoff"] = profile.cutoff
    settings = inherited | _split_of(Path(run), given) | given

    asked = build_config(settings).model
    free = dataclasses.replace(
        asked, dropout=config.dropout, input_dropout=config.input_dropout, encoders=config.encoders
    )
    for name, value in dataclasses.asdict(resolve_model(free, *facts)).items():
        if value != getattr(config, name):
            raise InputError(f"{run} has model.{name} = {getattr(config, name)}, not {value}")
    return settings


def _split_of(run: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """So that what the old model learnt from stays out of the test set, if the data are its own."""
    folder = run.parent if run.name in (BEST, LAST) else run
    if not (folder / CONFIG).is_file():
        return {}
    old = build_config(saved_settings(folder))
    same_data = "data" in given and absolute(Path(given["data"])) == old.data
    kept = _OF_THE_SPLIT if same_data and given.keys().isdisjoint(_OF_THE_SPLIT) else ()
    return {"input.split_seed": old.split_seed} | {key: to_settings(old)[key] for key in kept}


def learnt_targets(run: str | None, dataset: Dataset) -> dict[str, Target]:
    """By name, those of the dataset's targets that the run, if any, predicts already."""
    old = load(run).model.profile.targets if run else []
    wanted = {(x.config.name, x.config.kind, x.config.unit) for x in dataset.targets}
    return {t.name: t for t in old if (t.name, t.kind, t.unit) in wanted}


def inherited_readouts(run: str | None, dataset: Dataset) -> list[TargetConfig]:
    """Choosing again, from a few graphs, would often pick the other and so discard the old head."""
    return [
        TargetConfig(name, readout=target.readout)
        for name, target in learnt_targets(run, dataset).items()
        if target.readout in ("sum", "mean")
    ]
