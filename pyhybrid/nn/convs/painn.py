"""The polarisable atom interaction network (Schütt, Unke and Gastegger, 2021)."""

from torch import Tensor, nn

from pyhybrid import ops
from pyhybrid.nn.convs.base import Conv, Site, Step
from pyhybrid.nn.edges import Edges
from pyhybrid.nn.layers import Linear, mlp


class Painn(Conv):
    """One message and one update step. The state is the vector channels v [N, 3, width].

    [s, a, b] = message(x_j) * filter(e_ij) * envelope_ij / sqrt(mean degree)
    x_i += sum_j s;  v_i += sum_j (a v_j + b direction_ij)
    [U, V] = mix(v);  [p, q, r] = update([x, |V|])
    x += p + q <U, V>;  v += r U

    No norm of the block acts on v, and each layer can square it, so that a crowded atom overflows.
    With `bounded_vectors`, a layer ends with v /= sqrt(1 + mean(v^2)).
    """

    radial = two_way = True

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        width = site.width
        self.message = mlp(width, width, 3 * width)
        self.filter = nn.Linear(site.edge_width, 3 * width, bias=False)
        self.mix = Linear(width, 2 * width, bias=False)
        self.update = mlp(2 * width, width, 3 * width)
        self.sum_scale, self.bounded = site.sum_scale, site.bounded_vectors and not site.last

    def forward(self, x: Tensor, state: Tensor | None, edges: Edges) -> Step:
        nodes, width = x.size(0), x.size(1)
        vectors = x.new_zeros(nodes, 3, width) if state is None else state
        weight = self.filter.weight @ edges.embedding * self.sum_scale
        received, received_vectors = ops.messages(
            "painn",
            self.message(x),
            edges.features,
            weight,
            edges.senders,
            edges.offsets,
            edges.geometry,
            vectors.flatten(1),
            by_sender=edges.by_sender,
        ).split([width, 3 * width], 1)
        vectors = vectors + received_vectors.view_as(vectors)

        mixed = self.mix(vectors.flatten(0, 1)).view(nodes, 3, 2 * width)
        gates = self.update(ops.append_lengths(mixed, x + received))
        update, vector_update = ops.gate_vectors(mixed, gates).split([width, 3 * width], 1)
        if self.bounded:
            vectors = ops.bounded_sum(vectors.flatten(1), vector_update).view_as(vectors)
        else:
            vectors = vectors + vector_update.view_as(vectors)
        return received + update, vectors
