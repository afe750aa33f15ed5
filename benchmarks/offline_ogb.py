"""Importing ogb starts a thread that looks up its newest version online, unless it is done here."""

import importlib
import sys
from types import ModuleType


def import_ogb(name: str) -> ModuleType:
    sys.modules["outdated"] = None  # ogb skips the look-up if this import fails.
    return importlib.import_module(f"ogb.{name}")
