"""What a reader yields."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

UNNAMED = "Unnamed: "  # With its position, the name of a column that has none, as in pandas.
NAME_KEYS = ("name", "id", "mol_id", "csd_code", "smiles")


@dataclass
class Record:
    """One row or frame of the input. Records are numbered from 1, unusable ones too."""

    item: Any = None  # A SMILES, an RDKit Mol, an ase.Atoms or a PlainGraph.
    name: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # Its cells or keys, as written.
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # Numbers, [atoms, width].
    error: str = ""  # Why the reader could make no item of it.
