"""The model and its parts. This package needs only torch and numpy."""

from pyhybrid.nn.choices import graph_encoders, resolve_model
from pyhybrid.nn.model import Model
from pyhybrid.nn.outputs import Outputs
from pyhybrid.nn.profile import Profile, Target

__all__ = ["Model", "Outputs", "Profile", "Target", "graph_encoders", "resolve_model"]
