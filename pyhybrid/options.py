"""The options of the commands that train."""

from collections.abc import Mapping, Sequence
from typing import Any

from pyhybrid.cli import Parser, parse_assignments
from pyhybrid.settings import SHORTCUTS, schema

_TYPES: dict[Any, type] = {int: int, int | None: int, float | None: float}


def parse_settings(
    parser: Parser, argv: Sequence[str] | None, more: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The arguments for `fit` and its like. `more` gives further options their dotted keys."""
    parser.add_argument("config", nargs="?", metavar="CONFIG.yaml", help="options override it")
    parser.add_argument(
        "--target",
        dest="targets",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="columns, frame keys or per-atom arrays to learn",
    )
    plain = {name: name for name in ("data", "out", "seed", "paper")}
    for name, key in {**plain, **SHORTCUTS, **(more or {})}.items():
        field = schema()[key]
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=int if name == "scheme" else _TYPES.get(field.type, str),
            help=field.metadata["description"]
            + f" (default: {field.default})" * (field.default is not None),
        )
    parser.add_smiles_option("input.smiles_column")
    parser.add_argument("--resume", action="store_true", help="continue the work in --out")
    parser.add_set_option()
    options = {name: value for name, value in vars(parser.parse(argv)).items() if value is not None}
    assignments = parse_assignments(options.pop("set"))
    return options | assignments
