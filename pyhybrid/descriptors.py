"""The paper's 15 chemical descriptors of each element, from mendeleev."""

import functools
from collections.abc import Callable

from pyhybrid.assistant import hand_over
from pyhybrid.elements import ELEMENTS


@functools.cache
def element_descriptors() -> list[list[float]]:
    """A row per atomic number, from 0, which is no element."""
    return request_descriptors()()


@functools.cache
def request_descriptors() -> Callable[[], list[list[float]]]:
    """mendeleev takes as long to import as torch does, so it pays to ask early."""
    return hand_over(_query)


def _query() -> list[list[float]]:
    """Density and atomic volume are logarithms, as those of gases lie three orders of magnitude
    from the rest. A missing value is the mean of the element's group, or else of all elements."""
    import numpy as np
    import pandas as pd
    from mendeleev.econf import ElectronicConfiguration
    from mendeleev.fetch import fetch_table

    elements = fetch_table("elements").set_index("atomic_number").sort_index().loc[:ELEMENTS]
    # Of several allotropes, take the one that lasts to the highest temperature.
    phases = fetch_table("phasetransitions").groupby("atomic_number")
    ionisation = fetch_table("ionizationenergies").query("ion_charge == 0")
    valence = [
        ElectronicConfiguration(row["electronic_configuration"]).nvalence(
            row["block"], row["period"]
        )
        for row in elements.to_dict("records")
    ]
    table = pd.DataFrame(
        {
            "atomic_weight": elements.atomic_weight,
            "group": elements.group_id.fillna(3),  # the f block has none, and sits in the third
            "period": elements.period,
            "block": elements.block.map("spdf".index),
            "valence_electrons": pd.Series(valence, elements.index),
            "covalent_radius": elements.covalent_radius_pyykko,
            "van_der_waals_radius": elements.vdw_radius,
            "pauling_electronegativity": elements.en_pauling,
            "allen_electronegativity": elements.en_allen,
            "electron_affinity": elements.electron_affinity,
            "ionisation_energy": ionisation.set_index("atomic_number").ionization_energy,
            "melting_point": phases.melting_point.max(),
            "boiling_point": phases.boiling_point.max(),
            "density": np.log(elements.density),
            "atomic_volume": np.log(elements.atomic_weight / elements.density),
        },
        index=elements.index,
        dtype=float,
    )
    table = table.fillna(table.groupby("group").transform("mean")).fillna(table.mean())
    return [table.mean().tolist(), *table.to_numpy().tolist()]
