"""What a user waits for, from the start of a command to its exit."""

import compileall
import gzip
import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

import ase.io

import pyhybrid
from benchmarks.inputs import data_file
from benchmarks.processes import ROUNDS, Cost, command, cost_of, in_turns
from pyhybrid.__main__ import COMMANDS
from pyhybrid.sample import SAMPLE_PATH

OWN_HEADER = "| Command | Seconds | Peak memory | Measure | Target |\n|---|---|---|---|---|"
_SMILES = "CC(=O)Oc1ccccc1C(=O)O"
_FAULTS = {
    "a misspelt key": ["--set", "trainig.loss=mse"],
    "a bad value": ["--epochs", "0"],
    "a misspelt `--conv`": ["--conv", "panin"],
}


def train(data: Path, target: str, out: Path) -> Cost:
    """One epoch of the default model."""
    return cost_of(command("train", "--data", data, "--target", target, "--epochs=1", "--out", out))


def answers() -> Iterator[str]:
    helps = {name: command(*name.split(), "--help") for name in ("", *COMMANDS)}
    slowest = {"`--help`, the slowest of all commands": max(in_turns(helps).values())}
    for fault, options in _FAULTS.items():
        costs = in_turns({name: command(name, *options) for name in ("train", "study")}, status=1)
        slowest[f"{fault}, the slower of `train` and `study`"] = max(costs.values())
    for name, cost in slowest.items():
        yield cost.row(name, target="0.5 s", met=cost.seconds < 0.5)


def one_prediction(folder: Path, of_molecules: Path, of_structures: Path) -> Iterator[str]:
    table, frame = folder / "one.csv", folder / "one.xyz"
    table.write_text(f"smiles\n{_SMILES}\n")
    ase.io.write(frame, ase.io.read(SAMPLE_PATH, 0))

    def predict(run: Path, data: Path, out: str) -> list[object]:
        return command("predict", run, "--data", data, "--out", folder / out)

    script = f"import pyhybrid; pyhybrid.load({str(of_molecules)!r}).predict({_SMILES!r})"
    costs = in_turns(
        {
            "torch": ["-c", "import torch"],
            "`predict`, one SMILES": predict(of_molecules, table, "out.csv"),
            "`predict`, one structure, to CSV": predict(of_structures, frame, "out.csv"),
            "`predict`, one structure, to XYZ": predict(of_structures, frame, "out.xyz"),
            "`pyhybrid.load(run).predict`, one SMILES": ["-c", script],
        }
    )
    baseline = costs.pop("torch")
    yield baseline.row('`python -c "import torch"`')
    for name, cost in costs.items():
        ratio = cost.seconds / baseline.seconds
        yield cost.row(name, f"{ratio:.2f}x `import torch`", "1.5x", ratio <= 1.5)


def many_predictions(folder: Path, run: Path, whole: Path) -> Iterator[str]:
    with gzip.open(whole, "rt") as file:
        count = sum(1 for _ in file) - 1
        file.seek(0)
        (tenth := folder / "tenth.csv").write_text("".join(itertools.islice(file, count // 10 + 1)))
    few, many = (
        cost_of(command("predict", run, "--data", data, "--out", folder / "out.csv"))
        for data in (tenth, whole)
    )
    yield few.row(f"`predict`, {count // 10:,} SMILES")
    busy, growth = many.processor_seconds / many.seconds, many.megabytes / few.megabytes - 1
    yield many.row(
        f"`predict`, {count:,} SMILES",
        f"{busy:.2f} cores busy; {growth:+.0%} memory",
        "1.8 cores; +10%",
        busy >= 1.8 and growth <= 0.1,
    )


def fixed_cost_of_training(folder: Path) -> str:
    data, costs = data_file("moleculenet/delaney-processed.csv.gz"), []
    for number in range(ROUNDS):
        cost = train(data, "measured log solubility in mols per litre", out := folder / str(number))
        epoch = json.loads((out / "metrics.json").read_text())["training_seconds"]
        costs.append(cost._replace(seconds=cost.seconds - epoch))
    return sorted(costs)[ROUNDS // 2].row("`train` on ESOL's 1,128 molecules, all but the epochs")


def run() -> Iterator[str]:
    compileall.compile_dir(Path(pyhybrid.__file__).parent, quiet=1)  # as an installation does
    yield from answers()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train(data_file("zinc/zinc12k.csv.gz"), "penalized_logp", molecules := folder / "zinc")
        train(SAMPLE_PATH, "gap", structures := folder / "qm9")
        yield from one_prediction(folder, molecules, structures)
        yield from many_predictions(folder, molecules, data_file("zinc/zinc250k_recomputed.csv.gz"))
        yield fixed_cost_of_training(folder)
        yield cost_of(command("export", structures, "--out", folder / "model.pt")).row("`export`")
