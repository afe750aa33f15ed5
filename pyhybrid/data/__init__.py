"""Data runs one way: reader -> graph record -> encoders -> store -> batch."""

from pyhybrid.data.blocks import Block, graphs_from_items, read_blocks
from pyhybrid.data.categories import ATOM_CATEGORIES, BOND_CATEGORIES
from pyhybrid.data.dataset import Dataset
from pyhybrid.data.encodings import Encoder, EncodersFor
from pyhybrid.data.fields import Batch
from pyhybrid.data.graphs import Graphs
from pyhybrid.data.loading import load_dataset
from pyhybrid.data.prepare import cached_store, prepare_store
from pyhybrid.data.table import write_table

__all__ = [
    "ATOM_CATEGORIES",
    "BOND_CATEGORIES",
    "Batch",
    "Block",
    "Dataset",
    "Encoder",
    "EncodersFor",
    "Graphs",
    "cached_store",
    "graphs_from_items",
    "load_dataset",
    "prepare_store",
    "read_blocks",
    "write_table",
]
