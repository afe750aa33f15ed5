"""Prints the benchmarks as a Markdown table: `python -m benchmarks [NAME ...]`."""

import importlib
import sys

from benchmarks.timing import HEADER

NAMES = ("smiles", "readers", "encodings", "attention", "training", "convolutions", "deployment")

ON_A_GPU = ("gpu_encodings", "gpu_attention", "gpu_training")

if unknown := set(sys.argv[1:]) - {*NAMES, *ON_A_GPU}:
    sys.exit(f"unknown benchmark {unknown.pop()!r}; the choices are {', '.join(NAMES + ON_A_GPU)}")
print(HEADER)
for name in sys.argv[1:] or NAMES:
    for comparison in importlib.import_module(f"benchmarks.{name}").run():
        print(comparison, flush=True)
