"""The convolutions, by name. That called `pna` is the class `Pna` in `pna.py`."""

import importlib

from pyhybrid.config import CONV_NAMES
from pyhybrid.nn.convs.base import Conv, Site

__all__ = ["CONVS", "Conv", "Site"]

CONVS: dict[str, type[Conv]] = {
    name: getattr(importlib.import_module(f"{__name__}.{name}"), name.capitalize())
    for name in CONV_NAMES
}
