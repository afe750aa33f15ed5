"""What the log says of a run before it starts."""

import torch

from pyhybrid.data import Dataset
from pyhybrid.deploy.reading import kind_for
from pyhybrid.log import log
from pyhybrid.nn import Model
from pyhybrid.reports.summary import MOST_LISTED
from pyhybrid.tasks import TASKS


def describe(dataset: Dataset, model: Model) -> None:
    profile, config = model.profile, model.config
    sizes = ", ".join(f"{len(indices):,} {name}" for name, indices in dataset.splits.items())
    for note in dataset.notes:
        log.info(note)
    log.info(
        f"Data: {len(dataset):,} {'periodic ' * profile.periodic}{kind_for(profile)} ({sizes})"
    )
    if dataset.skipped:
        log.info(f"Skipped {len(dataset.skipped):,} records; skipped.csv lists them all")
    for record, cause in dataset.skipped[:5]:
        log.info(f"  record {record}: {cause}")
    _describe_targets(dataset, model)
    if missing := dataset.missing_labels:
        log.info(f"Labels: {missing:,} of {dataset.label_count:,} are missing, and masked")
    if names := [name for names in profile.extras.values() for name in names]:
        log.info(f"Extra inputs: {', '.join(names)}")
    attention = f"{config.heads} attention heads" if config.attention else "no attention"
    log.info(
        f"Model: scheme {config.scheme}, {config.conv} {config.layers} x {config.hidden}, "
        f"{attention}, encoders: {', '.join(config.encoders or ['none'])}; "
        f"{'pooling; ' * bool(config.pooling)}"
        f"{model.parameter_count():,} parameters"
    )
    if (weights := next(model.parameters())).is_cuda:
        log.info(f"Device: {torch.cuda.get_device_name(weights.device)}")


def _describe_targets(dataset: Dataset, model: Model) -> None:
    """A line for each, or for each kind if there are many."""
    lines = {
        target.name: TASKS[target.kind].describe(target) + f" ({labels.note})" * bool(labels.note)
        for target, labels in zip(model.profile.targets, dataset.targets, strict=True)
    }
    groups: dict[str, list[str]] = {}
    for name, line in lines.items():
        groups.setdefault(line if len(lines) > MOST_LISTED else name, []).append(name)
    for first, *others in groups.values():
        more = f" and {len(others)} more" * bool(others)
        log.info(f"Target {first}{more}: {lines[first]}")
