"""What a convolution is."""

from dataclasses import dataclass

from torch import Tensor, nn

from pyhybrid.nn.profile import Profile

# The change to the scalar channels, and the state for the next layer.
Step = tuple[Tensor, Tensor | None]


@dataclass(frozen=True)
class Site:
    """Where a convolution stands in a model."""

    width: int
    edge_width: int  # of the embedded edges, whose last channel is a constant one
    profile: Profile
    last: bool  # if so, nothing reads its state
    bounded_vectors: bool

    @property
    def sum_scale(self) -> float:
        """Keeps a sum over a typical neighbourhood near the size of its terms."""
        return self.profile.mean_degree**-0.5


class Conv(nn.Module):
    """Built as `Conv(site)`, and called as `conv(x, state, edges) -> Step`.

    `x` [N, width] holds the scalar channels. The state is whatever else a convolution passes from
    layer to layer; the first gets None.
    """

    # Whether it needs coordinates. It then gets edges with a radial basis and geometry, and must
    # let each edge fade out with its envelope, so that its forces are smooth.
    radial = False
    # Whether, being radial, it takes each pair of neighbours as one edge, and sends both ways.
    two_way = False
    # Over how many edges in a row one layer carries information.
    hops = 1

    def __init__(self, site: Site) -> None:
        super().__init__()
