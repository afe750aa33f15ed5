"""What tells a resumed run that its data have changed."""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from pyhybrid.data.dataset import Dataset
from pyhybrid.data.fields import FIELDS
from pyhybrid.data.graphs import Graphs
from pyhybrid.ranks import World

_MARK = "chunks:"
_CHUNK = 4096  # graphs; fixed, so that neither the blocks nor the ranks show in the result


def fingerprint(dataset: Dataset, world: World, like: str = _MARK) -> str:
    """Changes with the graphs, the targets' names and values, and the splits.

    It is of the form of `like`: those of release 0.1 took the whole set at once.
    """
    named = [[labels.config.name, labels.classes] for labels in dataset.targets]
    digest = hashlib.sha256(json.dumps(named).encode())
    if not like.startswith(_MARK):
        node_counts, edges, *columns = _arrays(dataset.graphs)
        for values in (node_counts, edges, *dataset.splits.values(), *columns):
            _update(digest, values)
        return digest.hexdigest()
    for indices in dataset.splits.values():
        _update(digest, indices)
    mine = np.array_split(np.arange(0, len(dataset), _CHUNK), world.size)[world.rank]
    for digests in world.on_all(lambda: b"".join(_of_chunk(dataset, start) for start in mine)):
        digest.update(digests)
    return _MARK + digest.hexdigest()


def _of_chunk(dataset: Dataset, start: int) -> bytes:
    digests = [hashlib.sha256() for _ in _arrays(dataset.sample)]
    for graphs in dataset.parts(np.arange(start, min(start + _CHUNK, len(dataset))), False):
        for digest, values in zip(digests, _arrays(graphs), strict=True):
            digest.update(values.ravel().data)
    return b"".join(digest.digest() for digest in digests)


def _arrays(graphs: Graphs) -> Iterator[np.ndarray]:
    yield from (graphs.node_counts, graphs.edges)
    yield from (graphs.columns[name] for name in FIELDS if name in graphs.columns)


def _update(digest: Any, values: np.ndarray) -> None:
    digest.update(str(values.shape).encode())
    digest.update(values.ravel().data)
