"""Trains a committee: a run per member on one split, and then intervals and metrics of them all."""

import contextlib
import dataclasses
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyhybrid.checkpoint import BEST, write_checkpoint
from pyhybrid.config import Config
from pyhybrid.data import Dataset
from pyhybrid.data.fields import LABELS
from pyhybrid.deploy import predictor
from pyhybrid.deploy.domain import out_of_domain
from pyhybrid.errors import InputError, Paused
from pyhybrid.log import log, silenced
from pyhybrid.nn.committee import LOWER, SPREAD, UPPER, Committee, error_bars
from pyhybrid.ranks import current_world
from pyhybrid.ranks.pausing import on_signal, with_resume_hint
from pyhybrid.training.calibration import calibrate
from pyhybrid.training.folder import (
    CONFIG,
    METRICS,
    check_same_settings,
    claim,
    member_folder,
    new_folder,
)
from pyhybrid.training.results import Outcome, log_results, report
from pyhybrid.training.run import Run, load, prepare, resolve, train, write_inputs


def train_committee(config: Config, resume: bool, items: Iterable[Any] | None = None) -> Run:
    world, started = current_world(), time.monotonic()
    world.share_cores()
    with silenced(not world.first), on_signal(), contextlib.ExitStack() as held:
        source = Path(str(config.data))
        dataset = load(config, *prepare(config, items, world), world)
        config = resolve(config, dataset, source if items is None else dataset.store)
        _check_names([target.name for target in config.targets])
        folder = Path(config.out or world.on_first(lambda: new_folder(source)))
        held.enter_context(with_resume_hint(folder))
        world.on_first(lambda: _begin(folder, config, dataset, resume, held))
        runs = []
        for number in range(1, config.ensemble + 1):
            log.info(f"Member {number} of {config.ensemble}")
            member = _member_config(config, folder, number, time.monotonic() - started)
            try:
                runs.append(train(member, resume, dataset=dataset))
            except Paused:
                log.info(f"To finish the whole committee, use --out {folder} --resume")
                raise
        metrics = world.on_first(lambda: _write_results(folder, runs, dataset))
        log_results(folder, metrics)
        return Run(folder, config, metrics)


def _check_names(names: list[str]) -> None:
    if taken := {name + end for name in names for end in (SPREAD, LOWER, UPPER)} & set(names):
        raise InputError(
            f"a committee needs the name {min(taken)!r} for another target's error bar"
        )


def _begin(
    folder: Path, config: Config, dataset: Dataset, resume: bool, held: contextlib.ExitStack
) -> None:
    claim(folder, resume, held)
    if (folder / CONFIG).exists():
        check_same_settings(folder, config)
    (folder / METRICS).unlink(missing_ok=True)  # of a committee that is being extended
    write_inputs(folder, config, dataset)


def _member_config(config: Config, folder: Path, number: int, seconds_used: float) -> Config:
    """The members differ in their first weights and their order of batches."""
    minutes = config.training.minutes and max(config.training.minutes - seconds_used / 60, 1e-6)
    return dataclasses.replace(
        config,
        ensemble=1,
        out=str(member_folder(folder, number)),
        seed=(config.seed + number - 1) % 2**32,
        input=dataclasses.replace(config.input, split_seed=config.split_seed),
        training=dataclasses.replace(config.training, minutes=minutes),
    )


def _write_results(folder: Path, runs: list[Run], dataset: Dataset) -> dict[str, Any]:
    members, intervals = [predictor.load(run).model for run in runs], {}
    uncalibrated, _ = _outcomes(Committee(members), dataset, "validation")
    for target, labels, predictions, bars in uncalibrated:
        if target.link != "identity":
            continue
        errors = predictions.ravel() - labels.ravel()
        if interval := calibrate(errors, bars[target.name + SPREAD].ravel()):
            intervals[target.name] = interval
        else:
            log.info(f"{target.name} has too few validation labels for an interval")
    committee = Committee(members, intervals)
    write_checkpoint(folder / BEST, {"committee": committee.to_dict()})

    validation, _ = _outcomes(committee, dataset, "validation")
    test, flags = _outcomes(committee, dataset, "test")
    facts = {
        "parameters": sum(run.metrics["parameters"] for run in runs),
        "members": len(runs),
        "encoders": runs[0].metrics["encoders"],
        "training_seconds": sum(run.metrics["training_seconds"] for run in runs),
    }
    return report(folder, dataset, {"validation": validation, "test": test}, flags, facts)


def _outcomes(
    committee: Committee, dataset: Dataset, split: str
) -> tuple[list[Outcome], list[str]]:
    """Also what each graph has that is new to the model."""
    parts, flags = [], []
    for graphs in dataset.parts(dataset.splits[split]):
        for batch in graphs.batches():
            with torch.inference_mode():
                results = committee(batch)
            parts.append((results, {name: batch[name].numpy() for name in LABELS}))
            flags += out_of_domain(committee.models[0], batch)
    if not parts:
        return [], []
    values, labels = (
        {name: np.concatenate([part[name] for part in of]) for name in of[0]}
        for of in zip(*parts, strict=True)
    )
    pairs = zip(committee.profile.targets, dataset.by_target(labels), strict=True)
    return [Outcome(t, given, values[t.name], error_bars(t, values)) for t, given in pairs], flags
