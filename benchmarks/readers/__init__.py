"""Every reader, at a usual size and at ten times that, against the best library for its format.

Structures are read up to their elements, positions, cell and labels. Molecules and plain graphs
are read up to their graphs and labels, and so are objects in memory. The inputs are generated.
"""

import functools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.readers import graphs, in_memory, molecules, structures
from benchmarks.readers.case import Case, check_agreement
from benchmarks.timing import Comparison, against_the_best, threads

CASES = (*molecules.CASES, *structures.CASES, *graphs.CASES, *in_memory.CASES)
_HOPELESS = 3  # A baseline that takes this many times another's time is not timed further.


def run() -> Iterator[Comparison]:
    with threads(1):
        for case in CASES:
            yield from compare(case)


def compare(case: Case) -> Iterator[Comparison]:
    contenders: list[str] = []
    for count in (case.count, 10 * case.count):
        with tempfile.TemporaryDirectory() as scratch:
            data = case.make(Path(scratch), count)
            contenders = contenders or _contenders(case, data)
            readers = {"ours": case.ours} | {name: case.baselines[name] for name in contenders}
            rivals = {name: functools.partial(read, data) for name, read in readers.items()}
            work = f"reading {case.work.format(f'{count:,}')}"
            yield against_the_best(work, rivals, target=2, rounds=3 if count > 10 else 9)


def _contenders(case: Case, data: Any) -> list[str]:
    """Also checks that each baseline reads what we read."""
    ours, seconds = case.ours(data), {}
    for name, read in case.baselines.items():
        check_agreement(case, ours, name, read(data))
        start = time.process_time()  # The first call may have imported modules.
        if len(case.baselines) > 1:
            read(data)
        seconds[name] = time.process_time() - start
    least = min(seconds.values())
    return [name for name, taken in seconds.items() if taken <= _HOPELESS * least]
