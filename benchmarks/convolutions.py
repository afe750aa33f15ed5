"""The training step of the six other convolutions, on molecules and on graphs of 200 nodes."""

from collections.abc import Iterator

from benchmarks.settings import timed_model
from benchmarks.timing import Comparison
from benchmarks.training import Case, compare_all
from pyhybrid.nn.convs import CONVS

# DimeNet gets smaller batches: its baseline stores several values per triplet and channel.
CASES = [
    Case(data, graphs // (4 if conv == "dimenet" else 1), timed_model(2, conv, 3, 64), 2, (3, 2))
    for conv in ("gat", "gine", "cgcnn", "schnet", "dimenet", "egnn")
    for data, graphs in (("qm9" if CONVS[conv].radial else "zinc", 128), ("clouds", 12))
]


def run() -> Iterator[Comparison]:
    return compare_all(CASES)
