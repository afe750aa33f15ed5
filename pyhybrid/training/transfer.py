"""Starts a model from the weights of another, which may have other targets, elements and inputs."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor

from pyhybrid.config import Config, ModelConfig
from pyhybrid.deploy.predictor import load
from pyhybrid.deploy.reading import kind_for
from pyhybrid.errors import InputError
from pyhybrid.log import log
from pyhybrid.nn import Model, Profile, Target
from pyhybrid.nn.features import Features

# What a column of features stands for: its group, and its code or its place in that group.
Meaning = tuple[Hashable, int]


def start_from(config: Config, resolved: ModelConfig, measured: Profile) -> Model:
    """`measured` describes the new training set. A committee's members take turns, by the seed."""
    members = load(str(config.start_from)).committee.models
    source = members[config.seed % len(members)]
    old = source.profile
    if (kind_for(old), old.cutoff) != (kind_for(measured), measured.cutoff):
        raise InputError(
            f"{config.start_from} was trained on {_data_of(old)}, not on {_data_of(measured)}"
        )
    model = Model(resolved, _merged(old, measured))
    with torch.no_grad():
        new_inputs = _copy_trunk(source, model)
        kept = [
            name for readout in model.heads.heads for name in _copy_head(source, model, readout)
        ]
        _copy_pooling(source, model)
    if config.training.freeze:
        model.requires_grad_(False).heads.requires_grad_()
        for weight in new_inputs:
            weight.requires_grad_()
    heads = f"the heads of {', '.join(kept)}" if kept else "new heads"
    learnt = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    log.info(f"Starting from {config.start_from}, with {heads}; {learnt:,} parameters learn")
    return model


def _data_of(profile: Profile) -> str:
    return kind_for(profile) + f" with a cutoff of {profile.cutoff} Å" * profile.geometric


def _merged(old: Profile, new: Profile) -> Profile:
    """The trunk's inputs keep their scales and categories. The elements are the new set's alone,
    since the targets have references for no others."""
    vocabularies = dict(new.vocabularies)
    for name in (old.vocabularies.keys() & vocabularies.keys()) - {"numbers"}:
        if len(old.vocabularies[name]) == len(vocabularies[name]):
            pairs = zip(old.vocabularies[name], vocabularies[name], strict=True)
            vocabularies[name] = [sorted({*first, *second}) for first, second in pairs]
    scales = _scales(old)
    moments = {}
    for name, (means, deviations) in new.moments.items():
        columns = zip(_numeric_meanings(new, name), means, deviations, strict=True)
        chosen = [scales.get(meaning, (mean, deviation)) for meaning, mean, deviation in columns]
        moments[name] = [mean for mean, _ in chosen], [deviation for _, deviation in chosen]
    return dataclasses.replace(
        new,
        vocabularies=vocabularies,
        moments=moments,
        mean_size=old.mean_size,
        mean_degree=old.mean_degree,
        mean_log_degree=old.mean_log_degree,
    )


def _numeric_meanings(profile: Profile, field: str) -> list[Meaning]:
    width = len(profile.moments[field][0])
    parts = profile.extras.get(field.removeprefix("node_"), {"": width})
    return [((field, name, size), i) for name, size in parts.items() for i in range(size)]


def _scales(profile: Profile) -> dict[Meaning, tuple[float, float]]:
    """The mean and deviation of each column that varied. The others' weights learnt nothing."""
    return {
        meaning: (mean, deviation)
        for name, moments in profile.moments.items()
        for meaning, mean, deviation in zip(_numeric_meanings(profile, name), *moments, strict=True)
        if deviation < float("inf")
    }


def _meanings(profile: Profile, features: Features) -> list[Meaning]:
    categories: list[Meaning] = [
        ((name, column), code)
        for name in features.categorical
        for column, codes in enumerate(profile.vocabularies[name])
        for code in codes
    ]
    numbers = [x for name in features.numeric for x in _numeric_meanings(profile, name)]
    return categories + numbers or [("bare edges", 0)]


def _column_map(
    old: Profile, before: Features, new: Profile, after: Features
) -> tuple[Tensor, bool]:
    """[old, new], to multiply weights by, and whether any input is new. A new category starts as
    the mean of its kind, and a new quantity with no effect."""
    learnt = _scales(old)
    places = {
        meaning: place
        for place, meaning in enumerate(_meanings(old, before))
        if place < before.categories or meaning in learnt
    }
    matrix, fresh = torch.zeros(before.width, after.width), False
    varying = _scales(new)
    for column, meaning in enumerate(_meanings(new, after)):
        if meaning in places:
            matrix[places[meaning], column] = 1
        elif column < after.categories:
            alike = [place for (group, _), place in places.items() if group == meaning[0]]
            matrix[alike, column] = 1 / max(len(alike), 1)
        fresh |= meaning not in places and (column < after.categories or meaning in varying)
    return matrix, fresh


def _copy_trunk(source: Model, model: Model) -> list[Tensor]:
    """Returns the embeddings that have inputs which the source lacked."""
    old, new = source.profile, model.profile
    of_nodes, new_nodes = _column_map(old, source.node_features, new, model.node_features)
    edges = source.edge_embedding, model.edge_embedding
    of_edges, new_edges = _column_map(old, edges[0].features, new, edges[1].features)
    if (edges[0].projection is None) != (edges[1].projection is None):
        raise InputError("the encoders differ too much from those of the model to start from")

    model.node_embedding.weight.copy_(source.node_embedding.weight @ of_nodes)
    fresh: list[Tensor] = [model.node_embedding.weight] * new_nodes
    if edges[0].projection and edges[1].projection:
        edges[1].projection.weight.copy_(edges[0].projection.weight @ of_edges)
        fresh += [edges[1].projection.weight] * new_edges
    for before, after in zip(source.blocks.parameters(), model.blocks.parameters(), strict=True):
        if before.shape == after.shape:
            after.copy_(before)
        else:  # without a projection, the convolutions take the raw features of edges first
            raw, rest = before.tensor_split([len(of_edges)], 1)
            after.copy_(torch.cat([raw @ of_edges, rest], 1))
            fresh.append(after)
    return fresh


def _copy_head(source: Model, model: Model, readout: str) -> list[str]:
    """Returns the targets that the source predicted too, in the same way."""
    if readout not in source.heads.heads:
        return []
    old, new = ([t for t in of.profile.targets if t.readout == readout] for of in (source, model))
    return _copy_outputs(source.heads.heads[readout], old, model.heads.heads[readout], new)


def _copy_pooling(source: Model, model: Model) -> None:
    if (old := source.heads.pooling) and (new := model.heads.pooling):
        _copy_outputs(old, source.profile.graph_targets, new, model.profile.graph_targets)


def _copy_outputs(
    old: Any, old_targets: list[Target], new: Any, new_targets: list[Target]
) -> list[str]:
    """From one head or pooling to another. Returns the targets that both have."""
    places = _columns(old_targets), _columns(new_targets)
    shared = [key for key in places[1] if key in places[0]]
    if shared:
        before, after = ([of[key] for key in shared] for of in places)
        factors = (old.scales[before] / new.scales[after]).float()
        new.network[0].load_state_dict(old.network[0].state_dict())
        new.network[1].weight[after] = old.network[1].weight[before] * factors[:, None]
        new.network[1].bias[after] = old.network[1].bias[before] * factors
    return list(dict.fromkeys(str(key[0]) for key in shared))


def _columns(targets: list[Target]) -> dict[tuple[Any, ...], int]:
    columns = [
        (t.name, t.kind, t.readout, t.unit, *t.classes, i) for t in targets for i in range(t.width)
    ]
    return {column: place for place, column in enumerate(columns)}
