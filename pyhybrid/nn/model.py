"""The whole network: inputs, embeddings, blocks and heads."""

import dataclasses
from typing import Any

from torch import Tensor, nn

from pyhybrid.config import ModelConfig
from pyhybrid.nn.block import Block
from pyhybrid.nn.choices import resolve_model
from pyhybrid.nn.convs import CONVS, Site
from pyhybrid.nn.edges import EdgeEmbedding
from pyhybrid.nn.features import Features
from pyhybrid.nn.heads import Heads
from pyhybrid.nn.inputs import Inputs
from pyhybrid.nn.layers import Linear
from pyhybrid.nn.profile import Profile


class Model(nn.Module):
    """Maps a batch to float64 predictions [G, graph targets] and [N, atom targets].

    `pyhybrid.data.fields` lists the fields of a batch. Its edges must be sorted by receiver.
    """

    __jit_ignored_attributes__ = ("config", "profile")

    def __init__(self, config: ModelConfig, profile: Profile) -> None:
        super().__init__()
        self.config = config = resolve_model(config, profile.geometric, profile.periodic)
        self.profile = profile
        conv = CONVS[str(config.conv)]
        self.inputs = Inputs(config, profile.geometric, profile.descriptors)
        self.node_features = Features(profile, "node")
        self.node_embedding = Linear(self.node_features.width, config.hidden, bias=False)
        self.edge_embedding = EdgeEmbedding(config, profile, conv.radial)
        self.blocks = nn.ModuleList(
            Block(
                conv(
                    Site(
                        config.hidden,
                        self.edge_embedding.width,
                        profile,
                        layer == config.layers - 1,
                    )
                ),
                config,
            )
            for layer in range(config.layers)
        )
        self.heads = Heads(config.hidden, profile)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        batch = self.inputs(batch)
        x = self.node_embedding(self.node_features(batch)[:, :-1])
        edges = self.edge_embedding(batch)
        state: Tensor | None = None
        for block in self.blocks:
            x, state = block(x, state, edges, batch["ptr"])
        return self.heads(x, batch)

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def to_dict(self) -> dict[str, Any]:
        """Plain values and tensors, which `torch.load` reads without running code."""
        return {
            "config": dataclasses.asdict(self.config),
            "profile": dataclasses.asdict(self.profile),
            "weights": {name: weight.clone() for name, weight in self.state_dict().items()},
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Model":
        model = cls(ModelConfig(**values["config"]), Profile.from_dict(values["profile"]))
        model.load_state_dict(values["weights"])
        return model
