"""Native operators, usable in any torch model, in TorchScript and under `torch.compile`."""

from pyhybrid.ops.attention import packed_attention, segment_attention
from pyhybrid.ops.dense import (
    append_lengths,
    bounded_sum,
    degree_linear,
    dropout,
    gate_vectors,
    layer_norm,
    linear,
    silu,
)
from pyhybrid.ops.encodings import (
    laplacian_eigenvectors,
    laplacian_encodings,
    ring_encodings,
    topological_encodings,
    walk_encodings,
)
from pyhybrid.ops.library import LIBRARY_PATH, gpu_backend, release_memory
from pyhybrid.ops.message_passing import edges_by_sender, messages, triplets
from pyhybrid.ops.pooling import pools

__all__ = [
    "LIBRARY_PATH",
    "append_lengths",
    "bounded_sum",
    "degree_linear",
    "dropout",
    "edges_by_sender",
    "gate_vectors",
    "gpu_backend",
    "laplacian_eigenvectors",
    "laplacian_encodings",
    "layer_norm",
    "linear",
    "messages",
    "packed_attention",
    "pools",
    "release_memory",
    "ring_encodings",
    "segment_attention",
    "silu",
    "topological_encodings",
    "triplets",
    "walk_encodings",
]
