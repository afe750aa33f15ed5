"""Writes graphs as text, for C++ programs that have no chemistry library.

The file is a series of batches. Each is the number of its fields, and then for each field its
name, `int` or `real`, its number of dimensions, its sizes and its values, all separated by blanks.
"""

from collections.abc import Iterable
from pathlib import Path

import torch

from pyhybrid.data import Block
from pyhybrid.deploy.description import input_fields
from pyhybrid.deploy.predictor import Predictor
from pyhybrid.files import atomic_path
from pyhybrid.log import log


def write_graphs(predictor: Predictor, blocks: Iterable[Block], path: Path) -> None:
    """The field `records` numbers the graphs as in their file, from 1. Bad ones are left out."""
    first_record = 1
    with atomic_path(path) as scratch, scratch.open("w") as file:
        for block in blocks:
            screened = predictor.screen(block)
            for record, error in enumerate(screened.errors, first_record):
                if error:
                    log.info(f"Left out record {record}: {error}")
            records = torch.tensor(screened.accepted + first_record)
            for batch in screened.graphs.batches():
                fields = {
                    n: batch[n]
                    for n in [*input_fields(predictor.model), "shifts", "cell"]
                    if n in batch
                }
                fields["records"], records = records.tensor_split([len(batch["ptr"]) - 1])
                print(len(fields), file=file)
                for name, values in fields.items():
                    kind = "real" if values.is_floating_point() else "int"
                    print(name, kind, values.dim(), *values.shape, file=file)
                    print(" ".join(map(str, values.flatten().tolist())), file=file)
            first_record += len(screened.errors)
