"""Tune all four schemes, and report whether the encoders and attention help."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, run_command
from pyhybrid.options import parse_settings
from pyhybrid.tuning.calls import compare
from pyhybrid.tuning.plan import STUDY_SHORTCUTS


def _study(argv: Sequence[str] | None) -> None:
    compare(**parse_settings(Parser("study", __doc__), argv, STUDY_SHORTCUTS))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _study(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
