"""Both programs' defaults on four MoleculeNet tables, with the same three random splits.

    python -m benchmarks.against_chemprop FOLDER [--chemprop PATH]

Each is timed as one command, from the table to its test predictions. FOLDER keeps the finished
runs, so the benchmark resumes.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks.inputs import data_file
from pyhybrid.config import InputConfig
from pyhybrid.data import cached_store, load_dataset

SEEDS = (0, 1, 2)


class Table(NamedTuple):
    file: str
    targets: list[str]
    classes: bool


_TOX21 = "NR-AR NR-AR-LBD NR-AhR NR-Aromatase NR-ER NR-ER-LBD NR-PPAR-gamma SR-ARE SR-ATAD5"
TABLES = {
    "ESOL": Table("delaney-processed", ["measured log solubility in mols per litre"], False),
    "BBBP": Table("BBBP", ["p_np"], True),
    "Lipophilicity": Table("Lipophilicity", ["exp"], False),
    "Tox21": Table("tox21", [*_TOX21.split(), "SR-HSE", "SR-MMP", "SR-p53"], True),
}


def source_of(table: Table) -> Path:
    return data_file(f"moleculenet/{table.file}.csv.gz")


def split_rows(table: Table, seed: int) -> pd.DataFrame:
    """The usable rows, with the split that `pyhybrid train --seed` gives them."""
    store = cached_store(source_of(table), InputConfig(), lambda _: [])
    dataset = load_dataset(store, table.targets, lambda _: [], InputConfig(), seed)
    rows = pd.read_csv(source_of(table)).iloc[dataset.records - 1][["smiles", *table.targets]]
    splits = np.empty(len(rows), object)
    for name, graphs in dataset.splits.items():
        splits[graphs] = name.removesuffix("idation")
    return rows.assign(split=splits)


def timed(folder: Path, command: list[str]) -> float:
    """Seconds, with a cold cache. The command is run only if it has not finished before."""
    record = folder / "seconds.txt"
    if not record.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        with (folder / "log.txt").open("w") as log:
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, stdout=log, stderr=log, check=True)
        record.write_text(str(time.perf_counter() - start))
    return float(record.read_text())


def run_chemprop(program: str, work: Path, table: Table, seed: int) -> tuple[float, float]:
    rows, folder = split_rows(table, seed), work / f"chemprop-{table.file}-{seed}"
    rows.to_csv(path := folder.with_suffix(".csv"), index=False)
    command = [program, "train", "-i", str(path), "-o", "run", "--splits-column", "split"]
    command += ["-s", "smiles", "--target-columns", *table.targets, "--pytorch-seed", str(seed)]
    seconds = timed(folder, [*command, "-t", "classification" if table.classes else "regression"])
    predictions = pd.read_csv(folder / "run/model_0/test_predictions.csv")
    return score(table, rows, predictions[table.targets]), seconds


def run_ours(work: Path, table: Table, seed: int) -> tuple[float, float]:
    folder = work / f"pyhybrid-{table.file}-{seed}"
    command = [sys.executable, "-m", "pyhybrid.train", "--data", str(source_of(table))]
    seconds = timed(folder, [*command, "--target", *table.targets, f"--seed={seed}", "--out=run"])
    predictions = pd.read_csv(folder / "run/test_predictions.csv")
    columns = [f"pred_{name}" for name in table.targets]
    return score(table, split_rows(table, seed), predictions[columns]), seconds


def score(table: Table, rows: pd.DataFrame, predictions: pd.DataFrame) -> float:
    """RMSE or AUROC, as the mean over the targets."""
    metric = roc_auc_score if table.classes else root_mean_squared_error
    labels = rows.loc[rows["split"] == "test", table.targets].to_numpy().T
    pairs = zip(labels, predictions.to_numpy().T, ~np.isnan(labels), strict=True)
    return float(np.mean([metric(true[known], guess[known]) for true, guess, known in pairs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).absolute())
    parser.add_argument("--chemprop", default="chemprop", help="its command")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    print("| Table | Program | Mean | Each split | Seconds for each |\n|---|---|---|---|---|")
    for name, table in TABLES.items():
        runs = {
            "chemprop": [run_chemprop(options.chemprop, options.folder, table, s) for s in SEEDS],
            "pyhybrid": [run_ours(options.folder, table, seed) for seed in SEEDS],
        }
        for program, results in runs.items():
            scores, seconds = np.transpose(results)
            each = ", ".join(f"{x:.3f}" for x in scores), ", ".join(f"{x:.0f}" for x in seconds)
            print(f"| {name} | {program} | {scores.mean():.3f} | {' | '.join(each)} |", flush=True)


if __name__ == "__main__":
    main()
