"""The convolutions, by name."""

from pyhybrid.nn.convs.base import Conv
from pyhybrid.nn.convs.painn import Painn
from pyhybrid.nn.convs.pna import Pna

CONVS: dict[str, type[Conv]] = {"pna": Pna, "painn": Painn}
