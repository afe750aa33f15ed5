"""The edges of a batch in the form that convolutions take."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.config import ModelConfig
from pyhybrid.nn.features import Features
from pyhybrid.nn.geometry import bessel_basis, envelope
from pyhybrid.nn.profile import Profile


class Edges(NamedTuple):
    """Sorted by receiver. The embedded edges are `features @ embedding.T`.

    That product is never formed. A convolution multiplies its own weight by `embedding` instead,
    so that in training no tensor with a row per edge needs a gradient.
    """

    senders: Tensor  # [E]
    receivers: Tensor  # [E]
    offsets: Tensor  # [N + 1]: node i receives the edges offsets[i]:offsets[i + 1]
    by_sender: Tensor | None  # on a GPU: `ops.edges_by_sender`, which all layers share
    features: Tensor  # [E, raw]
    embedding: Tensor  # [width, raw]
    # For radial convolutions; otherwise empty.
    vectors: Tensor  # [E, 3], from receiver to sender
    geometry: Tensor  # [E, 4]: the unit vector, and the cutoff's envelope


class EdgeEmbedding(nn.Module):
    """Embeds an edge as [projected or raw features, 1]; the last serves as a bias.

    For a radial convolution it is [features, Bessel basis, 1].
    """

    def __init__(self, config: ModelConfig, profile: Profile, radial: bool, two_way: bool) -> None:
        super().__init__()
        self.features = Features(profile, "edge")
        embedded = config.edge_embed_dim or self.features.width
        self.projection = (
            nn.Linear(self.features.width, embedded, bias=False) if config.edge_embed_dim else None
        )
        self.basis_size = config.radial_basis if radial else 0
        self.two_way = two_way
        self.cutoff = profile.cutoff or 0.0
        self.width = embedded + self.basis_size + 1

    def forward(self, batch: dict[str, Tensor]) -> Edges:
        features = self.features(batch)
        senders, receivers = batch["edge_index"].unbind(0)
        vectors = geometry = features.new_zeros(0)
        if self.basis_size > 0:
            vectors, lengths = batch["edge_vector"], batch["edge_length"]
            if self.two_way:
                kept = batch.get("pair_edges")
                if kept is None:
                    kept = (senders <= receivers).nonzero().squeeze(1)
                senders, receivers, features, vectors, lengths = [
                    values.index_select(0, kept)
                    for values in [senders, receivers, features, vectors, lengths]
                ]
            fading = envelope(lengths, self.cutoff)
            # An atom and its own image are still listed twice.
            if self.two_way and "shifts" in batch:
                fading = fading / (1 + (senders == receivers).unsqueeze(1))
            basis = bessel_basis(lengths, self.basis_size, self.cutoff)
            features = torch.cat([features[:, :-1], basis, features[:, -1:]], 1)
            geometry = torch.cat([vectors / lengths, fading], 1)

        embedding = torch.eye(features.size(1), dtype=features.dtype, device=features.device)
        if self.projection is not None:
            raw = self.projection.weight.size(1)
            embedding = torch.cat([self.projection.weight @ embedding[:raw], embedding[raw:]])

        degrees = receivers.new_zeros(batch["numbers"].size(0) + 1)
        offsets = degrees.index_add_(0, receivers + 1, torch.ones_like(receivers)).cumsum(0)
        by_sender = ops.edges_by_sender(senders, offsets) if senders.is_cuda else None
        return Edges(senders, receivers, offsets, by_sender, features, embedding, vectors, geometry)
