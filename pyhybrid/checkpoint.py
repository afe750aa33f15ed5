"""The files that hold a model: torch archives of plain values and tensors, with a version."""

import io
import zipfile
from pathlib import Path
from typing import Any

from pyhybrid.errors import InputError
from pyhybrid.files import write_atomically

FORMAT_VERSION = 3
BEST, LAST = "best.pt", "last.pt"


def write_checkpoint(path: Path, contents: dict[str, Any]) -> None:
    import torch

    # Through memory, because torch reports a full disk as an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **contents}, buffer)
    write_atomically(path, buffer.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Runs no code from the file."""
    import torch

    buffer = io.BytesIO(path.read_bytes())
    try:
        # torch.load does not look at the archive's checksums.
        archive = zipfile.ZipFile(buffer)
        if any(name.endswith("/pyhybrid.json") for name in archive.namelist()):
            raise InputError(f"{path} is an export, for C++ and LAMMPS; give its run folder")
        if archive.testzip() or any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise ValueError("damaged, or TorchScript")
        buffer.seek(0)
        contents = torch.load(buffer, map_location="cpu", weights_only=True)
        version = int(contents["format_version"])
    except InputError:
        raise
    except Exception:  # a foreign file can fail in any way
        raise InputError(f"{path} is damaged, or is not a pyhybrid checkpoint") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}; upgrade pyhybrid to read it")
    return contents
