"""Random graphs of the sizes of real ones, and models for them, without chemistry packages."""

import dataclasses
import itertools

import numpy as np
import torch
from torch import Tensor

from pyhybrid.config import ModelConfig, graph_kind
from pyhybrid.data import Batch, Graphs
from pyhybrid.data.encodings import add_encodings
from pyhybrid.elements import ELEMENTS
from pyhybrid.nn import Model, Profile, Target, graph_encoders, resolve_model
from pyhybrid.nn.features import CATEGORICAL
from pyhybrid.nn.inputs import Inputs

CUTOFF = 5.0
# Atoms, their deviation, and the volume per atom in Å³ that gives the real set's neighbours.
CLOUDS = {"qm9": (18, 3, 5.5), "tmqm": (66, 22, 9.5), "crystals": (4, 2, 20)}


def molecule_like(random: np.random.Generator) -> Tensor:
    """The adjacency of chains and rings, of about 23 and at most 40 atoms with up to four bonds."""
    size = int(np.clip(round(random.normal(23, 5)), 9, 40))
    adjacency = np.zeros((size, size), dtype=np.float32)
    made = 1
    while made < size:
        anchor = random.choice(np.flatnonzero(adjacency[:made].sum(1) < 4)[-4:])
        count = min(random.choice([1, 5, 6], p=[0.75, 0.08, 0.17]), size - made)
        atoms = np.arange(made, made + count)
        if count > 1:
            adjacency[atoms, np.roll(atoms, 1)] = adjacency[np.roll(atoms, 1), atoms] = 1
        adjacency[anchor, made] = adjacency[made, anchor] = 1
        made += count
    return torch.from_numpy(adjacency)


def synthetic_graphs(name: str, count: int, config: ModelConfig, forces: bool = False) -> Graphs:
    """Bond graphs like those of `zinc`, or the radius graphs of one of the `CLOUDS`."""
    random = np.random.default_rng(0)
    parts = [_bonds(random) if name == "zinc" else _cloud(random, name) for _ in range(count)]
    columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    edges, nodes = columns.pop("edges"), len(columns["numbers"])
    columns["graph_labels"] = random.normal(size=(count, 7 if forces and "cell" in columns else 1))
    columns["atom_labels"] = random.normal(size=(nodes, 3 * forces))
    sizes = ([len(part[key]) for part in parts] for key in ("numbers", "edges"))
    graphs = Graphs(*sizes, edges, columns)
    encoders = graph_encoders(config, graph_kind(graphs.geometric, graphs.periodic or forces))
    return add_encodings(graphs, encoders, name, np.arange(count))


def synthetic_model(graphs: Graphs, config: ModelConfig) -> Model:
    forces = bool(graphs.columns["atom_labels"].shape[1])
    config = resolve_model(config, graphs.geometric, graphs.periodic, forces)
    torch.manual_seed(0)
    table = torch.randn(ELEMENTS + 1, 15).tolist() if "chemical" in (config.encoders or ()) else []
    inputs = Inputs(config, graphs.geometric, table, graphs.columns)
    batch = inputs(graphs.batch(np.arange(len(graphs))))
    degrees = batch["edge_index"][1].bincount().double()
    energy = Target("energy", "sum", [0.0] * (ELEMENTS + 1), spread=1.0, scale=0.1)
    derivatives = {
        name: dataclasses.replace(
            energy,
            name=name,
            readout=name,
            kind=name,
            offsets=[0.0] * width,
            derivative_of="energy",
        )
        for name, width in (("forces", 3), ("stress", 6))
    }
    profile = Profile(
        cutoff=CUTOFF if graphs.geometric else None,
        periodic=graphs.periodic,
        vocabularies={
            name: [np.unique(codes).tolist() for codes in np.atleast_2d(graphs.columns[name].T)]
            for name in itertools.chain(*CATEGORICAL.values())
            if name in batch
        },
        moments={
            name: (batch[name].mean(0).tolist(), batch[name].std(0).clamp(min=0.01).tolist())
            for name in inputs.numeric_fields
        },
        descriptors=table,
        mean_degree=float(degrees.mean()),
        mean_log_degree=float(degrees.log1p().mean()),
        graph_targets=[energy, *[derivatives["stress"]] * (forces and graphs.periodic)],
        atom_targets=[derivatives["forces"]] * forces,
    )
    return Model(config, profile)


def labelled_batch(graphs: Graphs, indices: np.ndarray) -> Batch:
    """As a step takes it. No label is missing."""
    batch = graphs.batch(indices)
    levels = batch["graph_labels"], batch["atom_labels"]
    counts = [len(labels) for labels in levels for _ in range(labels.size(1))]
    return batch | {"label_counts": torch.tensor(counts, dtype=torch.float64)}


def _bonds(random: np.random.Generator) -> dict[str, np.ndarray]:
    adjacency = molecule_like(random).numpy()
    edges = np.argwhere(adjacency)[:, ::-1]
    return {
        "edges": edges,
        "numbers": random.choice([6, 7, 8, 9, 15, 16, 17, 35, 53], len(adjacency)),
        "atom_categories": random.integers(3, size=(len(adjacency), 8)),
        "bond_categories": random.integers(3, size=(len(edges), 3)),
    }


def _cloud(random: np.random.Generator, name: str) -> dict[str, np.ndarray]:
    mean, deviation, volume = CLOUDS[name]
    atoms = max(round(random.normal(mean, deviation)), 1)
    side = (atoms * volume) ** (1 / 3)
    positions = side * random.random((atoms, 3))
    images = (-1, 0, 1) if name == "crystals" else (0,)
    shifts = side * np.array(list(itertools.product(images, repeat=3)))
    lengths = np.linalg.norm(positions[:, None] + shifts - positions[:, None, None], axis=3)
    receivers, senders, image = np.nonzero((lengths > 0) & (lengths < CUTOFF))
    columns = {
        "edges": np.stack([senders, receivers], 1),
        "numbers": random.choice([1, 6, 7, 8, 9], atoms),
        "positions": positions,
    }
    if name != "crystals":
        return columns
    periodic = {"shifts": shifts[image], "cell": side * np.eye(3)[None], "pbc": np.ones((1, 3))}
    return columns | periodic
