"""Our model as a skilled user would write it with torch_geometric, with the same weights."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import global_add_pool, global_max_pool

from benchmarks.reference_attention import Segments, padded_products
from benchmarks.reference_convs import REFERENCES, Graph, plain
from benchmarks.reference_geometry import edge_geometry, triplet_basis
from pyhybrid.data import Batch
from pyhybrid.nn import Model
from pyhybrid.nn.block import Block


class ReferenceBlock(nn.Module):
    def __init__(self, ours: Block, conv: str, attend: Callable[..., Tensor]) -> None:
        super().__init__()
        self.conv = REFERENCES[conv](ours.conv)
        self.conv_norm, self.output_norm = plain(ours.conv_norm), plain(ours.output_norm)
        self.feed_forward = plain(ours.feed_forward)
        self.heads = ours.attention.heads if ours.attention else 0
        if ours.attention and ours.attention_norm:
            self.projection, self.output = (
                plain(ours.attention.projection),
                plain(ours.attention.output),
            )
            self.attention_norm, self.attend = plain(ours.attention_norm), attend

    def forward(
        self, x: Tensor, state: Any, graph: Graph, segments: Segments
    ) -> tuple[Tensor, Any]:
        change, state = self.conv(x, state, graph)
        mixed = self.conv_norm(x + change)
        if self.heads:
            q, k, v = self.projection(x).view(len(x), 3, self.heads, -1).unbind(1)
            attended = self.output(self.attend(q, k, v, segments).flatten(1))
            mixed = mixed + self.attention_norm(x + attended)
        return self.output_norm(mixed + self.feed_forward(mixed)), state


class ReferenceModel(nn.Module):
    """For one graph target that is a sum over atoms, and its forces."""

    def __init__(self, ours: Model, attend: Callable[..., Tensor] = padded_products) -> None:
        super().__init__()
        config, projection = ours.config, ours.edge_embedding.projection
        (self.target,) = ours.profile.graph_targets
        self.cutoff, self.basis_size = ours.profile.cutoff, ours.edge_embedding.basis_size
        self.conv = config.conv
        (self.length_mean,), (self.length_deviation,) = ours.profile.moments.get(
            "edge_length", ([0], [1])
        )
        self.node_embedding = plain(ours.node_embedding)
        self.edge_embedding = plain(projection) if projection else nn.Identity()
        self.blocks = nn.ModuleList(
            ReferenceBlock(b, str(config.conv), attend) for b in ours.blocks
        )
        self.head = plain(ours.heads.heads["sum"].network)
        self.input_dropout, self.mean_size = ours.input_dropout, ours.profile.mean_size
        self.pooling = ours.heads.pooling and plain(ours.heads.pooling.network)

    def collate(self, ours: Model, batch: Batch) -> dict[str, Any]:
        """Everything that needs no weights, which a user can compute before training."""
        batch = ours.inputs(batch)
        references = (
            torch.tensor(self.target.references, dtype=torch.float64) + self.target.offsets[0]
        )
        collated = {
            "nodes": ours.node_features(batch)[:, :-1].contiguous(),
            "edges": ours.edge_embedding.features(batch)[:, :-1].contiguous(),
            "edge_index": batch["edge_index"],
            "graph_of_node": batch["graph_of_node"],
            "references": references[batch["numbers"].long()],
            "segments": Segments.of(batch["ptr"]),
        }
        if not self.basis_size:
            return collated | {"geometry": {}}
        vectors = batch["edge_vector"]
        geometry = edge_geometry(vectors, self.cutoff, self.basis_size)
        if self.conv == "dimenet":
            geometry["triplets"] = triplet_basis(batch["edge_index"], vectors, self.cutoff)
        return collated | {"geometry": geometry}

    def energies_and_forces(
        self, batch: dict[str, Any], positions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For structures without a cell or encodings, whose one edge feature is the length."""
        positions = positions.detach().requires_grad_()
        senders, receivers = batch["edge_index"]
        vectors = (
            positions.index_select(0, senders) - positions.index_select(0, receivers)
        ).float()
        energies = self.energies(batch, vectors)
        return energies, -torch.autograd.grad(energies.sum(), positions, create_graph=True)[0]

    def energies(self, batch: dict[str, Any], vectors: Tensor) -> Tensor:
        geometry = edge_geometry(vectors, self.cutoff, self.basis_size)
        lengths = (
            geometry["reach"][:, None] * self.cutoff - self.length_mean
        ) / self.length_deviation
        return self(batch | {"geometry": geometry, "edges": lengths})

    def forward(self, batch: dict[str, Any]) -> Tensor:
        nodes = batch["nodes"]
        if self.input_dropout:
            nodes = F.dropout(nodes, self.input_dropout, self.training)
        x, state = self.node_embedding(nodes), None
        edge_attr = self.edge_embedding(batch["edges"])
        if self.basis_size:
            edge_attr = torch.cat([edge_attr, batch["geometry"]["basis"]], 1)
        graph = Graph(batch["edge_index"], edge_attr, batch["geometry"])
        for block in self.blocks:
            x, state = block(x, state, graph, batch["segments"])
        shares = self.head(x)[:, 0].double() * self.target.scale + batch["references"]
        count = len(batch["segments"].ptr) - 1
        # One graph needs no scatter, and inductor can fail on one.
        graphs = batch["graph_of_node"] if count > 1 else None
        if graphs is None:
            totals = shares.sum(0, keepdim=True)
        else:
            totals = shares.new_zeros(count).index_add(0, graphs, shares)
        if not self.pooling:
            return totals
        sums, largest = global_add_pool(x, graphs, count), global_max_pool(x, graphs, count)
        pools = [sums / self.mean_size, sums / batch["segments"].ptr.diff()[:, None], largest]
        return totals + self.pooling(torch.cat(pools, 1))[:, 0] * self.target.spread
