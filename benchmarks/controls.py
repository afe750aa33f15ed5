"""Two studies whose right verdicts are known: `python -m benchmarks.controls FOLDER`.

Each molecule is a carbon chain with a halogen at either end, and a few methyl groups and nitrogens.

- `ends` is 1 if the two halogens are the same, and else 0. They are at least 12 bonds apart, so
  with two layers no atom hears of both, and its encodings do not depend on them. Summed over
  atoms, any local model is f(one end) + g(other end) + h(chain), which cannot beat the mean: equal
  and unequal pairs have the same sums. Attention must be found to help.
- `local` counts the nitrogens, less the methyl groups. Attention must not be found to help.

Both have noise, as real labels do.
"""

import random
import subprocess
import sys
from pathlib import Path

OPTIONS = "--trials 3 --trial-epochs 10 --epochs 24 --seeds 3"
MODEL = "--layers 2 --hidden 32 --batch-size 16"
_NOISE = 0.1


def write_molecules(path: Path, count: int = 600) -> None:
    generator, rows = random.Random(0), ["smiles,ends,local"]
    for _ in range(count):
        first, last = generator.choices(["F", "Cl"], k=2)
        links = generator.choices(["C", "C(C)", "CN"], [4, 1, 1], k=generator.randint(9, 13))
        ends = (first == last) + generator.gauss(0, _NOISE)
        local = (links.count("CN") - links.count("C(C)")) / 3 + generator.gauss(0, _NOISE)
        rows.append(f"{first}C{''.join(links)}C{last},{ends:.4f},{local:.4f}")
    path.write_text("\n".join([*rows, ""]))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_molecules(data := folder / "chains.csv")
    for target in ("ends", "local"):
        # A mean readout would pool before its last layers, and so see both ends.
        summed = f"targets=[{{name: {target}, readout: sum}}]"
        study = [sys.executable, "-m", "pyhybrid.study", "--data", data, "--out", folder / target]
        subprocess.run([*study, *OPTIONS.split(), *MODEL.split(), "--set", summed], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
