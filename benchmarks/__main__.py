"""Prints the benchmarks as Markdown tables: `python -m benchmarks [NAME ...]`."""

import importlib
import sys

from benchmarks.timing import HEADER

NAMES = (
    "smiles",
    "readers",
    "encodings",
    "attention",
    "training",
    "convolutions",
    "deployment",
    "waiting",
)

ON_A_GPU = ("gpu_encodings", "gpu_attention", "gpu_training")

if unknown := set(sys.argv[1:]) - {*NAMES, *ON_A_GPU}:
    sys.exit(f"unknown benchmark {unknown.pop()!r}; the choices are {', '.join(NAMES + ON_A_GPU)}")
header = None
for name in sys.argv[1:] or NAMES:
    benchmark = importlib.import_module(f"benchmarks.{name}")
    if header != (header := getattr(benchmark, "HEADER", HEADER)):
        print(f"\n{header}")
    for row in benchmark.run():
        print(row, flush=True)
