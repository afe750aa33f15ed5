"""Completes a batch with the inputs that follow from its graphs."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from pyhybrid.config import ModelConfig
from pyhybrid.nn.choices import graph_encoders
from pyhybrid.nn.geometry import edge_vectors


def set_edge_vectors(batch: dict[str, Tensor], vectors: Tensor) -> None:
    batch["edge_vector"] = vectors
    batch["edge_length"] = torch.linalg.vector_norm(vectors, dim=1, keepdim=True)


class Inputs(nn.Module):
    """Adds `graph_of_node`, and as they apply `edge_vector` and the `numeric_fields`."""

    descriptors: Tensor
    given_fields: list[str]

    def __init__(
        self,
        config: ModelConfig,
        geometric: bool,
        descriptors: list[list[float]],
        fields: Collection[str] = (),
    ):
        """`fields` are those that batches have."""
        super().__init__()
        encoders = graph_encoders(config)
        self.encoders = nn.ModuleList(encoders)
        self.geometric = geometric
        self.register_buffer("descriptors", torch.tensor(descriptors), persistent=False)
        self.given_fields = [name for name in ("graph_inputs", "atom_inputs") if name in fields]
        outdone = [encoder for encoder in encoders if encoder.rival_on_edges][1:]
        self.count_fields = [
            f"{level}_{e.key}" for e in encoders if e.counts for level in ("node", "edge")
        ]
        self.numeric_fields = [
            *(name for name in ("node_values", "edge_values") if name in fields),
            *(f"node_{name}" for name in self.given_fields),
            *(f"node_{encoder.key}" for encoder in encoders),
            *(["node_chemical"] if descriptors else []),
            *(["edge_length"] if geometric else []),
            *(
                f"edge_{encoder.key}"
                for encoder in encoders
                if config.edge_embed_dim and encoder not in outdone
            ),
        ]

    def encoded(self, given: dict[str, Tensor]) -> dict[str, Tensor]:
        """With the values of those encoders that it lacks."""
        batch = given.copy()
        for encoder in self.encoders:
            name = f"node_{encoder.key}"
            if name not in batch:
                batch[name], batch[f"edge_{encoder.key}"] = encoder(
                    batch["edge_index"], batch["ptr"], batch["numbers"].size(0)
                )
        return batch

    def forward(self, given: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = self.encoded(given)
        ptr, numbers = batch["ptr"], batch["numbers"].long()
        graph_of_node = torch.repeat_interleave(ptr.diff(), output_size=numbers.size(0))
        batch["graph_of_node"] = graph_of_node
        for encoder in self.encoders:
            if encoder.signed and self.training:
                name = f"node_{encoder.key}"
                coins = torch.randint(2, (ptr.size(0) - 1, batch[name].size(1)), device=ptr.device)
                batch[name] = batch[name] * (2 * coins - 1).index_select(0, graph_of_node)
        if self.descriptors.numel() > 0:
            batch["node_chemical"] = self.descriptors.index_select(0, numbers)
        for field in self.given_fields:
            values = batch[field]
            if field == "graph_inputs":
                values = values.index_select(0, graph_of_node)
            batch["node_" + field] = values
        if self.geometric:
            set_edge_vectors(batch, edge_vectors(batch).to(self.descriptors.dtype))
        return batch
