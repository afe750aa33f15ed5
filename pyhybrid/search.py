"""Search for the best settings of one scheme, then train the winner at length."""

import sys
from collections.abc import Sequence

from pyhybrid.cli import Parser, run_command
from pyhybrid.options import parse_settings
from pyhybrid.tuning.calls import tune
from pyhybrid.tuning.plan import SEARCH_SHORTCUTS


def _search(argv: Sequence[str] | None) -> None:
    tune(**parse_settings(Parser("search", __doc__), argv, SEARCH_SHORTCUTS))


def main(argv: Sequence[str] | None = None) -> int:
    return run_command(lambda: _search(argv), on_all_ranks=True)


if __name__ == "__main__":
    sys.exit(main())
