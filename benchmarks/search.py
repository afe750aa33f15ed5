"""The overhead of a search, and what a second worker adds: `python -m benchmarks.search`.

Both searches are the real command on ZINC-12k, with an empty cache, and are timed from their start
to their last trial. Trials have one size and are not pruned, so that they can be counted.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import data_file

TRIALS_PER_WORKER = 5
EPOCHS = 5  # about 20 seconds
SPACE = "{training.learning_rate: {low: 3e-4, high: 6e-3, log: true}}"


def measure(workers: int) -> tuple[float, list[float]]:
    """The search's seconds, and those that each trial spent in its epochs."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            *(sys.executable, "-m", "pyhybrid.search", "--target", "penalized_logp"),
            *("--data", data_file("zinc/zinc12k.csv.gz"), "--out", Path(folder, "search")),
            *("--workers", workers, "--trials", TRIALS_PER_WORKER * workers),
            *("--trial-epochs", EPOCHS, "--set", f"search.space={SPACE}", "search.prune=false"),
            *("model.scheme=2", "model.conv=pna", "training.optimiser=adamw"),
        ]
        environment = os.environ | {"OMP_NUM_THREADS": "1", "XDG_CACHE_HOME": folder}
        started = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), env=environment, stdout=subprocess.PIPE, text=True
        ) as search:
            won = any(" wins, with " in line for line in search.stdout)
            seconds = time.perf_counter() - started
            search.kill()  # the long training is no part of this
        if not won:
            sys.exit("the search failed")
        with Path(folder, "search", "trials.csv").open() as file:
            return seconds, [float(row["seconds"]) for row in csv.DictReader(file)]


def main() -> None:
    print("| Workers | Trials | Seconds per trial | Seconds in all | Overhead | Trials per hour |")
    print("|---|---|---|---|---|---|")
    rates = []
    for workers in (1, 2):
        seconds, trials = measure(workers)
        overhead = 1 - sum(trials) / workers / seconds
        rates.append(3600 * len(trials) / seconds)
        print(
            f"| {workers} | {len(trials)} | {sum(trials) / len(trials):.1f} | {seconds:.0f} "
            f"| {overhead:.1%} | {rates[-1]:.0f} |",
            flush=True,
        )
    print(f"\nTwo workers finish {rates[1] / rates[0]:.2f} times as many trials as one.")
    print("The targets are an overhead under 10%, and 1.8 times.")


if __name__ == "__main__":
    main()
