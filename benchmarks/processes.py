"""The cost of a whole process, from its start to its exit."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

ROUNDS = 5
# A small process in between, since a child's peak memory starts at that of its parent.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float  # of the largest process

    def row(self, name: str, measure: str = "", target: str = "", met: bool = True) -> str:
        figures = f"{self.seconds:.2f} | {self.megabytes:.0f} MB"
        return f"| {name} | {figures} | {measure} | {target}{'' if met else ' (missed)'} |"


def cost_of(arguments: Sequence[object], status: int = 0) -> Cost:
    """Of `python` with these arguments, with an empty cache and the default number of threads."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache}
        environment.pop("OMP_NUM_THREADS", None)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    returned, *figures = map(float, done.stdout.split())
    assert returned == status, done.stderr
    return Cost(*figures)


def in_turns(rivals: Mapping[str, Sequence[object]], status: int = 0) -> dict[str, Cost]:
    """The median run of each."""
    rounds = [{name: cost_of(x, status) for name, x in rivals.items()} for _ in range(ROUNDS)]
    return {name: sorted(costs[name] for costs in rounds)[ROUNDS // 2] for name in rivals}


def command(*arguments: object) -> list[object]:
    return ["-m", "pyhybrid", *arguments]
