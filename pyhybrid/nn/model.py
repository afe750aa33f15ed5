"""The whole network: inputs, embeddings, blocks and heads."""

import dataclasses
from typing import Any

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.config import BEFORE_THEY_WERE_SET, ModelConfig
from pyhybrid.nn.block import Block
from pyhybrid.nn.choices import resolve_model
from pyhybrid.nn.convs import CONVS, Site
from pyhybrid.nn.derivatives import Derivatives, leave_inference_mode, normal_copies, restore_modes
from pyhybrid.nn.edges import EdgeEmbedding
from pyhybrid.nn.features import Features
from pyhybrid.nn.heads import Heads
from pyhybrid.nn.inputs import Inputs, set_edge_vectors
from pyhybrid.nn.layers import Linear
from pyhybrid.nn.profile import Profile


class Model(nn.Module):
    """Maps a batch to float64 outputs for graphs [G, columns] and for atoms [N, columns].

    A target has `Target.width` columns, in its own units or as logits; `Outputs` splits them.
    `pyhybrid.data.fields` lists the fields of a batch. Its edges must be sorted by receiver.
    """

    __jit_ignored_attributes__ = ("config", "profile")

    def __init__(self, config: ModelConfig, profile: Profile) -> None:
        super().__init__()
        self.config = config = resolve_model(
            config,
            profile.geometric,
            profile.periodic,
            profile.differentiated,
            profile.elements,
        )
        self.profile = profile
        conv = CONVS[str(config.conv)]
        self.inputs = Inputs(
            config, profile.geometric, profile.descriptors, [*profile.extras, *profile.moments]
        )
        self.node_features = Features(profile, "node")
        self.input_dropout = config.input_dropout or 0.0
        self.node_embedding = Linear(self.node_features.width, config.hidden, bias=False)
        self.edge_embedding = EdgeEmbedding(config, profile, conv.radial, conv.two_way)
        site = Site(
            config.hidden, self.edge_embedding.width, profile, False, config.bounded_vectors
        )
        sites = [site] * (config.layers - 1) + [dataclasses.replace(site, last=True)]
        self.blocks = nn.ModuleList(Block(conv(site), config) for site in sites)
        self.heads = Heads(config.hidden, profile, bool(config.pooling))
        self.derivatives = Derivatives(profile) if profile.differentiated else None

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        batch = self.inputs(batch)
        if self.derivatives is None:
            return self._network(batch)
        else:  # TorchScript compiles only the branch that applies
            recording, inference = leave_inference_mode()
            if not recording:
                batch = normal_copies(batch)
            if not batch["edge_vector"].requires_grad:
                set_edge_vectors(batch, batch["edge_vector"].requires_grad_())
            per_graph, per_atom = self._network(batch)
            per_graph, per_atom = self.derivatives(per_graph, per_atom, batch, recording)
            restore_modes(recording, inference)
            return (per_graph, per_atom) if recording else (per_graph.detach(), per_atom.detach())

    def _network(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return self.heads(self.trunk(batch), batch)

    def trunk(self, batch: dict[str, Tensor]) -> Tensor:
        """The atoms' last channels [N, hidden], for a batch that `inputs` has completed."""
        features = self.node_features(batch)[:, :-1]
        if self.training and self.input_dropout > 0:
            features = ops.dropout(features, self.input_dropout)
        x = self.node_embedding(features)
        edges = self.edge_embedding(batch)
        state: Tensor | None = None
        for block in self.blocks:
            x, state = block(x, state, edges, batch["ptr"])
        return x

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def to_dict(self) -> dict[str, Any]:
        """Plain values and tensors, which `torch.load` reads without running code."""
        return {
            "config": dataclasses.asdict(self.config),
            "profile": dataclasses.asdict(self.profile),
            "weights": {
                name: weight.to("cpu", copy=True) for name, weight in self.state_dict().items()
            },
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Model":
        config = ModelConfig(**BEFORE_THEY_WERE_SET["model"] | values["config"])
        model = cls(config, Profile.from_dict(values["profile"]))
        model.load_state_dict(values["weights"])
        return model
