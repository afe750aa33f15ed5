"""Native operators, usable in any torch model, in TorchScript and under `torch.compile`."""

from pyhybrid.ops.attention import segment_attention
from pyhybrid.ops.dense import append_lengths, degree_linear, gate_vectors, layer_norm, linear
from pyhybrid.ops.encodings import (
    laplacian_eigenvectors,
    laplacian_encodings,
    topological_encodings,
)
from pyhybrid.ops.library import LIBRARY_PATH
from pyhybrid.ops.messages import painn_messages, pna_messages

__all__ = [
    "LIBRARY_PATH",
    "append_lengths",
    "degree_linear",
    "gate_vectors",
    "laplacian_eigenvectors",
    "laplacian_encodings",
    "layer_norm",
    "linear",
    "painn_messages",
    "pna_messages",
    "segment_attention",
    "topological_encodings",
]
