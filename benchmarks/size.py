"""How a prediction's time and memory grow with the cell: `python -m benchmarks.size`."""

import functools
import logging
import tempfile
import time

import ase.build

import pyhybrid
from benchmarks.inputs import data_file
from benchmarks.settings import SETTINGS
from benchmarks.timing import peak_memory

# The scheme, and the repeats of silicon's cubic cell of eight atoms.
CASES = {2: (5, 11, 24), 4: (5, 11)}


def main() -> None:
    logging.getLogger("pyhybrid").setLevel("WARNING")
    print("| Scheme | Atoms | Seconds | Peak memory |\n|---|---|---|---|")
    for scheme, repeats in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            data, targets = data_file("forces/silicon_test.extxyz.gz"), ["energy", "forces"]
            model = pyhybrid.load(
                pyhybrid.fit(
                    data=data, targets=targets, scheme=scheme, epochs=1, out=folder, **SETTINGS
                )
            )
        for repeat in repeats:
            cell = ase.build.bulk("Si", cubic=True).repeat(repeat)
            started = time.perf_counter()
            peak = peak_memory(functools.partial(model.predict, cell))
            seconds = time.perf_counter() - started
            print(
                f"| {scheme} | {len(cell):,} | {seconds:.2f} | {peak / 1e6:,.0f} MB |", flush=True
            )


if __name__ == "__main__":
    main()
