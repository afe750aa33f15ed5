"""The spaces that come with pyhybrid, in the form of a user's YAML file."""

from typing import Any


def default_space(geometric: bool, differentiated: bool) -> dict[str, Any]:
    """The same for all schemes, so that a study changes one thing at a time."""
    convs = ["painn", "schnet", "egnn"] if geometric else ["gine", "pna", "cgcnn", "gat"]
    return {
        "conv": convs + ["pna"] * (geometric and not differentiated),
        "layers": {"low": 2, "high": 8},
        "hidden": range(24, 97, 8),
        "heads": [2, 4, 8],
        "model.dropout": [0, 0.05, 0.1, 0.2],
        "training.learning_rate": {"low": 1e-3, "high": 1e-2, "log": True},
    }


def paper_space(geometric: bool, differentiated: bool) -> dict[str, Any]:
    """Tables 2 to 4. The paper has no forces, for which PNA and CGCNN are not smooth enough."""
    convs = ["gat", "gine", "pna", "cgcnn"]
    if geometric:
        convs = ["pna", "cgcnn"] * (not differentiated) + ["schnet", "dimenet", "egnn", "painn"]
    deep, shallow = {"layers": range(1, 7)}, {"layers": range(1, 4), "heads": [2, 4, 8]}
    return {
        "conv": convs,
        "model.edge_embed_dim": [0, *range(4, 13)],
        "scheme 1": {**deep, "hidden": {"low": 4, "high": 32}},
        "scheme 2": {**deep, "hidden": {"low": 16, "high": 64}},
        "scheme 3": {
            **shallow,
            "hidden": range(8, 49, 8),
            "model.edge_embed_dim": [0, 4, 5, 6, *range(8, 13)],
        },
        "scheme 4": {**shallow, "hidden": range(16, 65, 8)},
    }


SPACES = {"default": default_space, "paper": paper_space}
