"""Describe the build, the devices and MPI, and check each kernel against its reference."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, run_command
from pyhybrid.errors import InputError
from pyhybrid.ranks import current_world


def _doctor(argv: Sequence[str] | None) -> None:
    Parser("doctor", __doc__).parse(argv)
    from pyhybrid.checks.examination import describe_installation, examine
    from pyhybrid.devices import choose_device

    world = current_world()
    world.share_cores()
    if world.first:
        print(*describe_installation(world), sep="\n", flush=True)
    # Each rank checks the GPU that it would train on.
    wrong = 0
    for device in dict.fromkeys(choose_device(wanted, world) for wanted in ("cpu", "auto")):
        findings = world.gather(examine(device))
        wrong += sum(len(found.wrong) for found in findings)
        for rank, found in enumerate(findings if world.first else []):
            if rank == 0 or found.wrong:
                print(f"\n{f'Rank {rank}: ' * (world.size > 1)}{found}", flush=True)
    if wrong:
        raise InputError(f"{wrong} checks failed; do not use those devices with this build")
    if world.first:
        print("\nAll kernels agree with their references" + " on all ranks" * (world.size > 1))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _doctor(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
