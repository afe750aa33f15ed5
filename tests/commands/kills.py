"""Kills `prepare` and `train` at random moments, and checks that nothing finished is lost.

    python -m tests.commands.kills FILE TARGET KILLS SEED [--small] [options of train]

Each is killed KILLS times, by SIGKILL, and started again until it is done. Jobs are forked after
the imports, so that the kills fall within their work.
"""

import json
import multiprocessing
import random
import sys
import tempfile
import time
from pathlib import Path

import pytest
import torch

from pyhybrid import prepare, train
from pyhybrid.checkpoint import read_checkpoint
from pyhybrid.config import InputConfig
from pyhybrid.data import load_dataset
from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.descriptors import element_descriptors
from pyhybrid.log import log
from pyhybrid.ranks import World
from tests.commands.streamed import shrink


def run(command, arguments, seconds=None):
    """Returns whether it was killed."""
    fork = multiprocessing.get_context("fork")
    job = fork.Process(target=lambda: sys.exit(command.main(list(map(str, arguments)))))
    job.start()
    job.join(seconds)
    job.kill()
    job.join()
    assert job.exitcode in (0, -9), f"{command.__name__} failed"
    return job.exitcode != 0


def harass(command, options, folder, kills, finished):
    """Yields an undisturbed output and then those of jobs that were killed on the way.

    `finished(out)` is the set of what a job has done so far; none of it may be done again.
    """
    started = time.monotonic()
    run(command, options(whole := folder / f"{command.__name__}-whole"))
    seconds = time.monotonic() - started
    yield whole
    while kills:
        out, done = folder / f"{command.__name__}-{kills}-{random.random()}", set()
        while True:
            killed = run(command, options(out), random.uniform(0, 0.6 * seconds) if kills else None)
            before, done = done, finished(out)
            assert before <= done, "finished work was lost"
            kills -= killed
            print(command.__name__, "killed" if killed else "ended", "with", len(done), flush=True)
            if not killed or (command is prepare and out.exists()):
                break
        yield out


def written_blocks(store):
    draft = store.with_name(f".partial-{store.name}")
    if store.exists():
        shards, content = json.loads((store / "pyhybrid.json").read_text())["shards"], store
    else:
        receipts = draft.glob("receipts/*.json")
        shards, content = [json.loads(p.read_text())["shard"] for p in receipts], draft / "store"
    return {(s["path"], (content / s["path"] / "data.0").stat().st_mtime_ns) for s in shards}


def saved_epochs(folder):
    if (folder / "best.pt").exists():
        read_checkpoint(folder / "best.pt")
    if not (folder / "last.pt").exists():
        return set()
    return {tuple(row.values()) for row in read_checkpoint(folder / "last.pt")["state"]["history"]}


def main(folder, file, target, kills, seed, *more):
    random.seed(seed)
    log.setLevel("WARNING")
    if "--small" in more:
        shrink(pytest.MonkeyPatch())
    import matplotlib.figure  # noqa: F401
    from torch import _dynamo  # noqa: F401

    element_descriptors()

    def of_prepare(out):
        return ["--data", file, "--out", out]

    def of_train(out):
        options = ["--data", stores[0], "--target", target, "--out", out]
        return options + ["--resume"] + [option for option in more if option != "--small"]

    stores = list(harass(prepare, of_prepare, folder, int(kills), written_blocks))
    runs = list(harass(train, of_train, folder, int(kills), saved_epochs))
    datasets = (load_dataset(store, [target], lambda _: [], InputConfig(), 0) for store in stores)
    assert len({fingerprint(dataset, World()) for dataset in datasets}) == 1
    for name in ("last.pt", "best.pt"):
        whole, *others = (read_checkpoint(out / name)["model"]["weights"] for out in runs)
        torch.testing.assert_close(others, [whole] * len(others), rtol=0, atol=0)
    assert len({(out / "test_predictions.csv").read_text() for out in runs}) == 1
    print("Nothing was lost")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
