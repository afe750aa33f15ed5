"""OGB-LSC's PCQM4Mv2: a table of SMILES, and the splits as saved by torch."""

from collections.abc import Iterator

import numpy as np

from pyhybrid.config import InputConfig
from pyhybrid.data.readers import smiles_table
from pyhybrid.data.readers.parts import Parts, ending_in, required, split_cells
from pyhybrid.data.readers.pickles import read_saved_integers
from pyhybrid.data.records import Record
from pyhybrid.data.splits import SPLIT_COLUMN
from pyhybrid.errors import InputError

_TABLE, _SPLITS = "data.csv", "split_dict.pt"


def claims(folder: Parts) -> bool:
    return bool(ending_in(folder, _TABLE) and ending_in(folder, _SPLITS))


def read(folder: Parts, settings: InputConfig) -> Iterator[Record]:
    table, file = required(folder, _TABLE), required(folder, _SPLITS)
    saved = read_saved_integers(file)
    if not isinstance(saved, dict) or not {"train", "valid"} <= saved.keys():
        raise InputError(f"{file} does not hold the indices of train and valid")
    indices = {split: np.asarray(chosen, int) for split, chosen in saved.items()}
    cells = split_cells(file, indices, sum(map(len, indices.values())))
    # The test labels are withheld, so results are reported on `valid`, and chosen elsewhere.
    if "test" not in indices:
        cells[indices["valid"]] = "test"
    records = smiles_table.read(table, settings)
    for index, cell in enumerate(cells):
        if (record := next(records, None)) is None:
            raise InputError(f"{table} has {index:,} rows, but {file} splits {len(cells):,}")
        record.columns[SPLIT_COLUMN] = cell
        yield record
    if next(records, None):
        raise InputError(f"{table} has more rows than the {len(cells):,} that {file} splits")
