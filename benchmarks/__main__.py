"""Prints the benchmarks as a Markdown table: `python -m benchmarks [NAME ...]`."""

import importlib
import sys

from benchmarks.timing import HEADER

NAMES = ("smiles", "encodings", "attention", "training", "convolutions", "deployment")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"unknown benchmark {unknown.pop()!r}; the choices are {', '.join(NAMES)}")
print(HEADER)
for name in sys.argv[1:] or NAMES:
    for comparison in importlib.import_module(f"benchmarks.{name}").run():
        print(comparison, flush=True)
