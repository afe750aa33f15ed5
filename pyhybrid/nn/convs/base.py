"""What a convolution is."""

from torch import nn


class Conv(nn.Module):
    """Built as `Conv(width, edge_width, profile)`, and called as `conv(x, state, edges)`.

    It returns the change to the scalar channels `x` [N, width], and its new state: whatever it
    passes from layer to layer beside them. The first layer gets None.
    """

    # Whether it needs coordinates, and takes edges with a radial basis and directions.
    radial = False
