"""Imports of heavy packages, without the garbage collector's share of their time."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_collection() -> Iterator[None]:
    """An import leaves little garbage, but makes the collector go over all objects many times."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # What the program has frozen stays so.
            gc.freeze()  # Freezing and thawing makes the new objects old without a visit.
            gc.unfreeze()
        gc.enable()
