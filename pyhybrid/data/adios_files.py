"""Opening ADIOS2 files to read them."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def open_adios(path: Path, transport: str | None = None) -> Iterator[Any]:
    """An adios2.FileReader that leaves nothing behind."""
    import adios2

    adios = adios2.Adios()
    io = adios.declare_io("reader")
    # Else it starts threads for each opening, and waits for them on cores that are busy.
    io.set_parameters({"Threads": "1", "MetadataThreads": "1"})
    if transport:
        io.add_transport("File", {"Library": transport})
    try:
        with adios2.FileReader(io, str(path)) as file:
            yield file
    finally:
        # On closing, BP5 writes its timings there, whatever `Profile` and TMPDIR say.
        with contextlib.suppress(OSError):
            Path(f"/tmp/{path.name}_{os.getpid():x}_profiling.json").unlink()
