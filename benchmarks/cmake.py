"""Builds a C++ project against the pyhybrid that Python has loaded. The tests use it too."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from pyhybrid.ops import LIBRARY_PATH


def build_project(source: Path, folder: Path, *options: str) -> Path:
    cmake = shutil.which("cmake", path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    options += f"-Dpyhybrid_ROOT={LIBRARY_PATH.parent}", "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
    for arguments in (["-S", source, "-B", folder, *options], ["--build", folder, "-j2"]):
        subprocess.run([cmake or "cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return folder
