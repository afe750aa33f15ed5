"""`train` and `predict` with their defaults, from start to exit, against a script in plain PyG."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.inputs import data_file
from benchmarks.processes import Cost, command, cost_of, in_turns
from benchmarks.timing import Comparison

EPOCHS, TRAINING_ROWS = 10, 8000
SAMPLE, MANY = 100_000, 1_000_000


def script(*arguments: object) -> list[object]:
    return ["-m", "benchmarks.reference_script", *arguments]


def row(work: str, theirs: Cost, ours: Cost, baseline: str = "a PyG script") -> Comparison:
    peaks = (cost.megabytes * 1e6 for cost in (theirs, ours))
    return Comparison(
        f"{work}, two cores", baseline, theirs.seconds, ours.seconds, 2, *peaks, "command"
    )


def run() -> Iterator[Comparison]:
    table = pd.read_csv(data_file("moleculenet/muv.csv.gz"), usecols=["smiles"])
    with tempfile.TemporaryDirectory() as name:
        data, run, weights, out = (Path(name, x) for x in ("in.csv", "run", "model.pt", "out.csv"))
        labelled = table.sample(TRAINING_ROWS, random_state=0)
        labelled.assign(y=labelled["smiles"].str.len() / 10).to_csv(data, index=False)
        yield row(
            f"`train`, {EPOCHS} epochs on {TRAINING_ROWS:,} SMILES",
            cost_of(script("train", data, "y", EPOCHS, weights)),
            cost_of(
                command("train", "--data", data, "--target=y", "--epochs", EPOCHS, "--out", run)
            ),
        )

        def write(count: int) -> None:
            lines = itertools.islice(itertools.cycle(table["smiles"]), count)
            data.write_text("\n".join(["smiles", *lines, ""]))

        rivals: dict[str, Sequence[object]] = {
            "theirs": script("predict", weights, data, out),
            "ours": command("predict", run, "--data", data, "--out", out.with_name("ours.csv")),
        }
        write(1)
        yield row("`predict`, 1 SMILES", *in_turns(rivals).values())
        write(SAMPLE)
        theirs, ours = map(cost_of, rivals.values())
        yield row(f"`predict`, {SAMPLE:,} SMILES", theirs, ours)
        start = cost_of(["-c", "import benchmarks.reference_script"]).seconds
        scaled = theirs._replace(seconds=start + (theirs.seconds - start) * MANY / SAMPLE)
        write(MANY)
        yield row(
            f"`predict`, {MANY:,} SMILES", scaled, cost_of(rivals["ours"]), "that script, scaled"
        )
