"""How the time and memory of a prediction of energy and forces grow with the cell."""

import tempfile
import time
from collections.abc import Iterator

import ase.build

import pyhybrid
from benchmarks.inputs import data_file
from pyhybrid.tuning.memory import PeakMemory

OWN_HEADER = "| Scheme | Atoms | Seconds | Peak memory |\n|---|---|---|---|"
# The scheme, and the repeats of silicon's cubic cell of eight atoms.
CASES = {2: (5, 11, 24), 4: (5, 11)}


def run() -> Iterator[str]:
    data, targets = data_file("forces/silicon_test.extxyz.gz"), ["energy", "forces"]
    for scheme, repeats in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            trained = pyhybrid.fit(data=data, targets=targets, scheme=scheme, epochs=1, out=folder)
            model = pyhybrid.load(trained)
        for repeat in repeats:
            cell = ase.build.bulk("Si", cubic=True).repeat(repeat)
            peak, started = PeakMemory(), time.perf_counter()
            model.predict(cell)
            seconds = time.perf_counter() - started
            yield f"| {scheme} | {len(cell):,} | {seconds:.2f} | {peak.added() / 1e6:,.0f} MB |"
