"""Times the features beside their baselines, and prints tables with the worst ratio first."""

import argparse
import dataclasses
import importlib
import json
import logging
import sys
from pathlib import Path

from benchmarks.timing import HEADER, Comparison
from pyhybrid.files import write_atomically

ON_A_CPU = (
    "shapes",
    "training",
    "convolutions",
    "prediction",
    "encodings",
    "attention",
    "deployment",
    "commands",
    "smiles",
    "readers",
    "waiting",
    "size",
    "limits",
)
ON_A_GPU = ("gpu_encodings", "gpu_attention", "gpu_training")

Row = Comparison | str


def rows_of(name: str, folder: Path | None) -> list[Row]:
    kept = folder and folder / f"{name}.json"
    if kept and kept.exists():
        return [x if isinstance(x, str) else Comparison(**x) for x in json.loads(kept.read_text())]
    rows = []
    for row in importlib.import_module(f"benchmarks.{name}").run():
        print(row, file=sys.stderr, flush=True)
        rows.append(row)
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, json.dumps(rows, default=dataclasses.asdict))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(ON_A_CPU + ON_A_GPU)}")
    parser.add_argument("--keep", type=Path, help="a folder of finished parts, to resume from")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*ON_A_CPU, *ON_A_GPU}:
        parser.error(f"unknown benchmark {unknown.pop()!r}")
    logging.getLogger("pyhybrid").setLevel("WARNING")

    comparisons, tables = [], []
    for name in arguments.names or ON_A_CPU:
        rows = rows_of(name, arguments.keep)
        if header := getattr(importlib.import_module(f"benchmarks.{name}"), "OWN_HEADER", None):
            tables.append([header, *rows])
        else:
            comparisons += rows
    if comparisons:
        tables.insert(0, [HEADER, *sorted(comparisons, key=lambda row: row.ratio)])
    print("\n\n".join("\n".join(map(str, table)) for table in tables))


if __name__ == "__main__":
    main()
