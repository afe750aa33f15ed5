"""The settings under which speeds are compared: the published layers, and the peers' optimiser."""

import functools
from typing import Any

from pyhybrid.config import ModelConfig, TrainingConfig

MODEL: dict[str, Any] = {"edge_embed_dim": 8, "radial_basis": 20, "bounded_vectors": False}
TRAINING = TrainingConfig(optimiser="adamw")
# For `fit`.
SETTINGS = {"model": MODEL, "training": {"optimiser": TRAINING.optimiser}}

timed_model = functools.partial(ModelConfig, **MODEL)
