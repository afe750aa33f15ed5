"""What each addition and default is worth, by the errors on validation data.

    python -m benchmarks.ablation FOLDER [--jobs N]

FOLDER keeps the finished runs, so the benchmark resumes.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import pyhybrid
from benchmarks.inputs import data_file
from pyhybrid.log import silenced
from pyhybrid.sample import SAMPLE_PATH


class Problem(NamedTuple):
    file: str | None  # None for the QM9 sample
    targets: list[str]  # The last is scored.
    figure: str
    epochs: int
    seeds: tuple[int, ...]


BONDS = {
    "ZINC-12k": Problem("zinc/zinc12k.csv.gz", ["penalized_logp"], "mae", 20, (10, 11, 12)),
    "Lipophilicity": Problem("moleculenet/Lipophilicity.csv.gz", ["exp"], "rmse", 60, (10, 11, 12)),
}
STRUCTURES = {
    "ethanol": Problem("forces/ethanol_train.xyz.gz", ["energy", "forces"], "mae", 50, (10,)),
    "QM9 sample": Problem(None, ["g298"], "mae", 40, (10,)),
}
_ADAMW = {"training.optimiser": "adamw"}
_ALL = {"model.encoders": ["chemical", "topological", "rings", "walks"]}
ON_BONDS: dict[str, dict[str, Any]] = {
    "all": _ALL,
    "no walks: the defaults": {},
    "no rings": {"model.encoders": ["chemical", "topological", "walks"]},
    "neither": {"model.encoders": ["chemical", "topological"]},
    "no pooling": _ALL | {"model.pooling": False},
    "input dropout the other way": _ALL | {"model.input_dropout": None},
    "AdamW": _ALL | _ADAMW,
    "scheme 2": {"scheme": 2},
    "scheme 2 with PNA and AdamW": {"scheme": 2, "conv": "pna", **_ADAMW},
}
ON_STRUCTURES: dict[str, dict[str, Any]] = {
    "defaults": {},
    "AdamW": _ADAMW,
    "20 radial functions": {"model.radial_basis": 20},
    "unbounded vectors": {"model.bounded_vectors": False},
}
TABLES = ((BONDS, ON_BONDS), (STRUCTURES, ON_STRUCTURES))


def error_of(folder: Path, problem: Problem, seed: int, changes: dict[str, Any]) -> float:
    if "model.input_dropout" in changes:  # only the small set has it by default
        changes = changes | {"model.input_dropout": 0.15 * (problem == BONDS["ZINC-12k"])}
    if not (metrics := folder / "metrics.json").exists():
        data = data_file(problem.file) if problem.file else SAMPLE_PATH
        settings = {"targets": problem.targets, "epochs": problem.epochs, "seed": seed} | changes
        with silenced(True):
            pyhybrid.fit(data=data, out=folder, resume=True, **settings)
    return json.loads(metrics.read_text())["validation"][problem.targets[-1]][problem.figure]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        runs = {
            (variant, name): [
                pool.submit(
                    error_of, options.folder / name / variant / str(seed), problem, seed, changes
                )
                for seed in problem.seeds
            ]
            for problems, variants in TABLES
            for variant, changes in variants.items()
            for name, problem in problems.items()
        }
        for problems, variants in TABLES:
            print(f"\n| | {' | '.join(problems)} |\n|---|---|---|")
            for variant in variants:
                cells = [_cell([run.result() for run in runs[variant, name]]) for name in problems]
                print(f"| {variant} | {' | '.join(cells)} |", flush=True)


def _cell(errors: list[float]) -> str:
    each = f" ({', '.join(f'{error:.3f}' for error in errors)})"
    return f"{np.mean(errors):.3g}" + each * (len(errors) > 1)


if __name__ == "__main__":
    main()
