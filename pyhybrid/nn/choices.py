"""Checks a model's settings, and fills in those that depend on the data."""

import dataclasses

from pyhybrid.config import GraphKind, ModelConfig, graph_kind
from pyhybrid.errors import InputError
from pyhybrid.nn.convs import CONVS
from pyhybrid.nn.encoders import GRAPH_ENCODERS, GraphEncoder

_ENCODERS_BY_SCHEME: dict[int, tuple[str, ...]] = {
    1: (),
    2: ("chemical", "topological"),
    3: ("laplacian",),
    4: ("chemical", "topological", "laplacian"),
}


def resolve_model(
    config: ModelConfig,
    geometric: bool,
    periodic: bool,
    differentiated: bool = False,
    elements: bool = True,
    readout_is_set: bool = False,
) -> ModelConfig:
    """With `conv`, `encoders` and `pooling` chosen. Forces or stress make it `differentiated`.

    If a target's `readout_is_set`, pooling is no default: a sum that is asked for stays one.
    """
    config.check_names()
    config.check_heads()
    conv = (config.conv or ("painn" if geometric else "gine" if elements else "pna")).lower()
    if CONVS[conv].radial and not geometric:
        others = ", ".join(name for name, other in CONVS.items() if not other.radial)
        raise InputError(f"{conv} needs coordinates, and the data have none; use {others}")
    if differentiated and not CONVS[conv].radial:
        smooth = ", ".join(name for name, other in CONVS.items() if other.radial)
        raise InputError(f"{conv} is not smooth in the positions, as forces need; use {smooth}")
    if not elements and "chemical" in (config.encoders or ()):
        raise InputError("the chemical encoder needs elements, and the data have none")
    if differentiated and config.pooling:
        raise InputError("model.pooling is not smooth in the positions, as forces need")
    chosen = _encoders(config, graph_kind(geometric, periodic or differentiated))
    encoders = tuple(name for name in chosen if elements or name != "chemical")
    pooling = bool(config.additions) and not geometric and not readout_is_set
    raw_edges = config.scheme == 1 and not encoders
    return dataclasses.replace(
        config,
        conv=conv,
        encoders=encoders,
        pooling=pooling if config.pooling is None else config.pooling,
        edge_embed_dim=0 if raw_edges else config.edge_embed_dim,
    )


def graph_encoders(config: ModelConfig, kind: GraphKind = "bonds") -> list[GraphEncoder]:
    names = _encoders(config, kind)
    return [build(config) for name, build in GRAPH_ENCODERS.items() if name in names]


def _encoders(config: ModelConfig, kind: GraphKind) -> tuple[str, ...]:
    if config.encoders is not None:
        return config.encoders
    names = _ENCODERS_BY_SCHEME[config.scheme]
    if config.additions and kind == "bonds" and "topological" in names:
        names += ("rings",)
    # Measures of a whole graph change with the choice of cell, and jump as atoms move.
    return tuple(name for name in names if not (kind == "local" and name in GRAPH_ENCODERS))
