"""The unit of a model's energy, which ASE and LAMMPS convert to their own."""

from pyhybrid.nn import Profile, Target

# From CODATA 2018, by name in lower case.
EV_PER_UNIT = {
    "ev": 1.0,
    "mev": 1e-3,
    "hartree": 27.211386245988,
    "ha": 27.211386245988,
    "rydberg": 13.605693122994,
    "ry": 13.605693122994,
    "kj/mol": 1 / 96.4853321233,
    "kcal/mol": 4.184 / 96.4853321233,
}


def unit_of(target: Target, profile: Profile) -> str | None:
    """As stated; an energy of structures is otherwise in eV, as extended XYZ has it."""
    if target.derivative_of and profile.energy:
        return f"{unit_of(profile.energy, profile)}/{'Å' if target.per_atom else 'Å^3'}"
    return target.unit or ("eV" if target == profile.energy and profile.geometric else None)


def ev_per_unit(profile: Profile) -> float | None:
    """None without an energy, or if its unit is not one of `EV_PER_UNIT`."""
    unit = profile.energy and unit_of(profile.energy, profile)
    return EV_PER_UNIT.get(unit.lower()) if unit else None
