"""Memory, waiting and shuffling on large stores, and two ranks against one.

    python -m benchmarks.streaming [prepare] [memory] [waiting] [shuffling] [ranks]

Each job is a process of its own. A large store lists the shards of 30,000 molecules many times.
"""

import contextlib
import dataclasses
import functools
import gzip
import itertools
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import data_file
from benchmarks.settings import SETTINGS

TARGET, BASE = "penalized_logp", 30_000
TINY = {"scheme": 4, "conv": "gine", "layers": 1, "hidden": 4, "heads": 1, "batch_size": 512}


def table(folder: Path, count: int) -> Path:
    """ZINC's molecules, over and over, with no split column."""
    with gzip.open(data_file("zinc/zinc250k_recomputed.csv.gz"), "rt") as file:
        header, *rows = (line.split(",") for line in file.read().splitlines())
    lines = (f"{row[0]},{row[header.index(TARGET)]}\n" for row in itertools.cycle(rows))
    path = folder / f"{count}.csv"
    path.write_text(f"smiles,{TARGET}\n" + "".join(itertools.islice(lines, count)))
    return path


@functools.cache
def store(folder: Path, count: int) -> Path:
    from pyhybrid.data.manifest import read_manifest, write_manifest

    path = folder / f"{count}.bp"
    if count == BASE:
        job(
            "prepare",
            [
                "--data",
                str(table(folder, count)),
                "--out",
                str(path),
                "--set=model.additions=false",
            ],
        )
        return path
    manifest = read_manifest(base := store(folder, BASE))
    shards = [dataclasses.replace(s, path=f"../{base.name}/{s.path}") for s in manifest.shards]
    path.mkdir()
    write_manifest(path, dataclasses.replace(manifest, shards=shards * (count // BASE)))
    return path


def job(command: str, arguments: Any, ranks: int = 1, threads: int = 1) -> dict[str, float]:
    """Runs `measure` in new processes, and returns the first rank's figures."""
    launcher = ["mpirun", "-iface", "lo", "-bind-to", "core", "-n", str(ranks)] * (ranks > 1)
    module = [sys.executable, "-m", "benchmarks.streaming", "--job", command, json.dumps(arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    output = subprocess.check_output(launcher + module, env=environment, text=True)
    return json.loads(output.splitlines()[-1])


def measure(command: str, arguments: Any) -> None:
    from pyhybrid import fit, prepare
    from pyhybrid.errors import Paused
    from pyhybrid.ranks import current_world
    from pyhybrid.training.loop import Loop

    figures, run_epoch = {}, Loop._epoch
    most_steps = arguments.pop("steps", None) if command == "train" else None

    def clocks(loop: Loop) -> np.ndarray:
        background = time.process_time() - time.thread_time()
        return np.array(
            [time.perf_counter(), time.process_time(), background, loop.feed.seconds_waited]
        )

    def epoch(loop: Loop, number: int) -> None:
        if most_steps:
            loop.timer.due = lambda world: (False, loop.progress.steps >= most_steps)
        before = clocks(loop)
        try:
            run_epoch(loop, number)
        finally:
            spent = dict(
                zip(("seconds", "cpu", "background", "waited"), clocks(loop) - before, strict=True)
            )
            if spent["seconds"] < figures.get("seconds", np.inf):
                figures.update(spent)

    Loop._epoch = epoch
    started = time.perf_counter()
    if command == "prepare":
        assert prepare.main(arguments) == 0
        figures["seconds"] = time.perf_counter() - started
    else:
        with tempfile.TemporaryDirectory() as out, contextlib.suppress(Paused):
            fit(targets=TARGET, out=out, **{"scheme": 2, "conv": "pna"} | SETTINGS | arguments)
    for name, who in (("peak", resource.RUSAGE_SELF), ("worker", resource.RUSAGE_CHILDREN)):
        figures[name] = resource.getrusage(who).ru_maxrss * 1024 / 1e6
    if current_world().first:
        print(json.dumps(figures))


def preparing(folder: Path) -> Iterator[str]:
    for count, cores in ((BASE, 1), (BASE, 2), (10 * BASE, 2)):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            arguments = ["--data", str(table(folder, count)), "--out", f"{scratch}/store.bp"]
            figures = job("prepare", arguments, threads=cores)
        workers = f", and {figures['worker']:.0f} MB in a worker" * (cores > 1)
        yield (
            f"prepare, {count:,} molecules, {cores} core(s) | {figures['seconds']:.1f} s; "
            f"peak {figures['peak']:.0f} MB{workers} |"
        )


def memory(folder: Path) -> Iterator[str]:
    peaks = []
    for count in (10 * BASE, 100 * BASE):
        peaks.append(job("train", {"data": str(store(folder, count)), "epochs": 1, **TINY})["peak"])
        yield f"peak memory of a whole run, {count:,} molecules | {peaks[-1]:.0f} MB | 1,500 MB"
    yield f"the second against the first | {peaks[1] / peaks[0] - 1:+.1%} | 20%"


def waiting(folder: Path) -> Iterator[str]:
    for count, steps in ((10 * BASE, None), (100 * BASE, 1500)):
        figures = job("train", {"data": str(store(folder, count)), "epochs": 1, "steps": steps})
        span = f"the first {steps:,} steps" if steps else "an epoch with its validation"
        yield (
            f"waiting for data, {count:,} molecules, {span} | "
            f"{figures['waited'] / figures['seconds']:.1%}; reading and batching take "
            f"{figures['background'] / figures['cpu']:.1%} of the CPU time | 5%"
        )


def shuffling(folder: Path) -> Iterator[str]:
    """As if the molecules were sorted by label. A full shuffle gives 1, and no shuffle 8."""
    from pyhybrid.config import InputConfig, ModelConfig, TrainingConfig
    from pyhybrid.data import load_dataset
    from pyhybrid.nn import graph_encoders
    from pyhybrid.training.order import Order

    encoders = functools.partial(graph_encoders, ModelConfig(scheme=4))
    base = load_dataset(store(folder, BASE), [TARGET], encoders, InputConfig(), 0)
    dataset = load_dataset(store(folder, 100 * BASE), [TARGET], encoders, InputConfig(), 0)
    labels = np.tile(base.graphs.columns["graph_labels"][:, 0], 100)
    for name, values in (("label", labels), ("size", dataset.node_counts)):
        by = values.argsort(kind="stable")
        counts = {key: getattr(dataset, key)[by] for key in ("node_counts", "edge_counts")}
        order = Order(dataclasses.replace(dataset, **counts), TrainingConfig(batch_size=64), 0)
        scores = (values[by] - values.mean()) / values.std()
        means = [np.bincount(s, scores[graphs]) / np.bincount(s) for graphs, s in order.windows(0)]
        spread = np.concatenate(means).std() * 8
        yield f"spread of batch means against a full shuffle's, sorted by {name} | {spread:.3f}x |"


def ranks(folder: Path) -> Iterator[str]:
    """A step has a fixed cost, which a second rank shares only if the batch grows too."""
    held = {"data": str(data_file("zinc/zinc12k.csv.gz")), "epochs": 3}
    streamed = {"data": str(store(folder, 3 * BASE)), "epochs": 1, "scheme": 4}
    # Graphs per step on one rank, and on two.
    cases = (
        ("held", held, 64, (128, 64)),
        ("held", held, 512, (512,)),
        ("streamed", streamed, 64, (128,)),
    )
    for name, settings, alone, sizes in cases:
        one = job("train", settings | {"batch_size": alone})["seconds"]
        for size in sizes:
            two = job("train", settings | {"batch_size": size}, ranks=2)["seconds"]
            work = f"two ranks at {size} graphs a step against one at {alone}, {name}"
            yield f"{work} | {one / two:.2f}x | 1.8x"


PARTS = {
    "prepare": preparing,
    "memory": memory,
    "waiting": waiting,
    "shuffling": shuffling,
    "ranks": ranks,
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        sys.exit(measure(sys.argv[2], json.loads(sys.argv[3])))
    print("| Measure | Result | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or PARTS:
            for line in PARTS[part](Path(scratch)):
                print(f"| {line} |", flush=True)
