"""The convolutions, by name."""

from pyhybrid.nn.convs.base import Conv, Site
from pyhybrid.nn.convs.cgcnn import Cgcnn
from pyhybrid.nn.convs.dimenet import Dimenet
from pyhybrid.nn.convs.egnn import Egnn
from pyhybrid.nn.convs.gat import Gat
from pyhybrid.nn.convs.gine import Gine
from pyhybrid.nn.convs.painn import Painn
from pyhybrid.nn.convs.pna import Pna
from pyhybrid.nn.convs.schnet import Schnet

__all__ = ["CONVS", "Conv", "Site"]

CONVS: dict[str, type[Conv]] = {
    "gat": Gat,
    "gine": Gine,
    "pna": Pna,
    "cgcnn": Cgcnn,
    "schnet": Schnet,
    "dimenet": Dimenet,
    "egnn": Egnn,
    "painn": Painn,
}
