"""Graph networks for molecules and materials, with encoders and global attention."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from pyhybrid.imports import without_collection

if TYPE_CHECKING:
    from pyhybrid import nn, ops
    from pyhybrid.deploy.calculator import Calculator
    from pyhybrid.deploy.predictor import load
    from pyhybrid.training.fit import fit
    from pyhybrid.tuning.calls import compare, tune

__all__ = ["Calculator", "compare", "fit", "load", "nn", "ops", "tune"]

# In a checkout this folder hides the installed one, which holds the compiled libraries.
__path__ = pkgutil.extend_path(__path__, __name__)

_MODULE_OF = {
    "Calculator": "pyhybrid.deploy.calculator",
    "fit": "pyhybrid.training.fit",
    "load": "pyhybrid.deploy.predictor",
    "tune": "pyhybrid.tuning.calls",
    "compare": "pyhybrid.tuning.calls",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` does not wait for torch."""
    if name in _MODULE_OF:
        with without_collection():
            return getattr(importlib.import_module(_MODULE_OF[name]), name)
    if name in __all__:
        return importlib.import_module(f"pyhybrid.{name}")
    raise AttributeError(f"module 'pyhybrid' has no attribute {name!r}")
