"""Ties a build to one torch: the user's if they have one, else the one that pip fetches.

A library with C++ autograd loads only under the torch minor version that built it. The build
backend calls the hooks below; CMake runs this file to learn that torch's folder and version.
"""

import site
import sys
import sysconfig
from collections.abc import Mapping
from importlib.metadata import Distribution, distributions
from typing import Any

OLDEST = (2, 11)
SUPPORTED = "torch>={}.{}".format(*OLDEST)


def find_torch() -> Distribution | None:
    """Search the environment being installed into, which build isolation hides from sys.path."""
    folders = [sysconfig.get_path("platlib")]
    if site.ENABLE_USER_SITE is not False and sys.prefix == sys.base_prefix:
        folders.insert(0, site.getusersitepackages())
    return next(iter(distributions(name="torch", path=[*folders, *sys.path])), None)


def minor_version(torch: Distribution) -> str:
    major, minor = map(int, torch.version.split(".")[:2])
    if (major, minor) < OLDEST:
        raise SystemExit(f"pyhybrid needs {SUPPORTED}, but {torch.version} is installed")
    return f"{major}.{minor}"


def get_requires_for_dynamic_metadata(settings: Mapping[str, Any]) -> list[str]:
    return [] if find_torch() else [SUPPORTED]


def dynamic_metadata(settings: Mapping[str, Any], project: Mapping[str, Any]) -> dict[str, Any]:
    torch = find_torch()
    return {"dependencies": [f"torch=={minor_version(torch)}.*" if torch else SUPPORTED]}


def dynamic_wheel(settings: Mapping[str, Any]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    found = find_torch() or sys.exit(f"{SUPPORTED} is not installed for {sys.executable}")
    print(found.locate_file("torch"), minor_version(found), sep=";", end="")
