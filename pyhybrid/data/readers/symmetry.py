"""From a CIF's sites and space group to all atoms of the cell."""

import functools
from collections.abc import Mapping

import numpy as np

from pyhybrid.errors import InputError

_LISTS = ("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz")
_HALL = ("_space_group_name_hall", "_symmetry_space_group_name_hall")
_NAMES = ("_space_group_name_h-m_alt", "_symmetry_space_group_name_h-m")
_NUMBERS = ("_space_group_it_number", "_symmetry_int_tables_number")
_SAME_ATOM = 0.3  # Å. Images of a site on a special position differ by its rounding.
_GRID = 1 << 14  # steps along an axis; with the site, a place fits 64 bits
_MOST_IMAGES = 2_000_000


def operations_of(values: Mapping[str, list[str]]) -> np.ndarray:
    """[operations, 4, 4] on fractional coordinates, the identity first.

    They come from the list if there is one, and else from the space group's name.
    """
    import gemmi

    def first(tags: tuple[str, ...]) -> list[str]:
        texts = ([gemmi.cif.as_string(cell).strip() for cell in values.get(t, [])] for t in tags)
        return next((cells for cells in texts if any(cells)), [])

    try:
        if listed := first(_LISTS):
            return _matrices(tuple(listed))
        if hall := first(_HALL):
            return _of_hall_symbol(hall[0])
        alpha, gamma = (
            gemmi.cif.as_number(values.get(f"_cell_angle_{angle}", ["90"])[0])
            for angle in ("alpha", "gamma")
        )
        name = [*first(_NAMES), *first(_NUMBERS), "P 1"][0]
        return _of_hall_symbol(_hall_symbol(name, alpha, gamma))
    except RuntimeError as error:
        raise InputError(f"its symmetry cannot be read: {error}") from None


def _hall_symbol(name: str, alpha: float, gamma: float) -> str:
    import gemmi

    group = gemmi.find_spacegroup_by_name(name, alpha, gamma)
    if group is None:
        raise InputError(f"it has the unknown space group {name!r}, and lists no operations")
    table = gemmi.spacegroup_table_itb() if name.isdecimal() else ()
    if sum(other.number == group.number for other in table) > 1 or (
        group.ext in ("1", "2") and ":" not in name
    ):
        raise InputError(
            f"its space group {name!r} has several settings, and it lists no operations"
        )
    return group.hall


@functools.lru_cache(256)
def _of_hall_symbol(symbol: str) -> np.ndarray:
    import gemmi

    return _matrices(tuple(operation.triplet() for operation in gemmi.symops_from_hall(symbol)))


@functools.lru_cache(256)
def _matrices(triplets: tuple[str, ...]) -> np.ndarray:
    import gemmi

    operations = {op.wrap().triplet(): op for op in map(gemmi.Op, ("x,y,z", *triplets))}
    return np.array([operation.float_seitz() for operation in operations.values()])


def fill_cell(
    fractions: np.ndarray, numbers: np.ndarray, cell: np.ndarray, operations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each atom's site and position. The sites come first, and then their images."""
    import vesin

    if len(operations) == 1 or not len(fractions):
        return np.arange(len(fractions)), fractions @ cell
    if len(operations) * len(fractions) > _MOST_IMAGES:
        raise InputError(f"its symmetry gives more than {_MOST_IMAGES:,} atoms")
    images = fractions @ operations[:, :3, :3].transpose(0, 2, 1) + operations[:, None, :3, 3]
    sites = np.tile(np.arange(len(fractions)), len(operations))
    images = images.reshape(-1, 3) % 1
    # Most repeats are exact, and cheaper to find by sorting.
    x, y, z = (images * _GRID).round().astype(np.int64).T % _GRID
    keys = ((sites * _GRID + x) * _GRID + y) * _GRID + z
    distinct = np.sort(np.unique(keys, return_index=True)[1])
    sites, positions = sites[distinct], images[distinct] @ cell
    search = vesin.NeighborList(cutoff=_SAME_ATOM, full_list=False, n_threads=1)
    try:
        (pairs,) = search.compute(positions, cell, True, "P")
    except RuntimeError as error:
        raise InputError(f"its cell cannot be filled: {error}") from None
    # This also serves a file that lists both all atoms and the operations that relate them.
    first, second = numbers[sites[pairs]].T
    if (first != second).any():
        one, other = sorted(sites[pairs[(first != second).argmax()]] + 1)
        raise InputError(f"it is disordered: its sites {one} and {other} share a place")
    kept = np.ones(len(sites), bool)
    kept[pairs.max(1, initial=0)] = False
    return sites[kept], positions[kept]
