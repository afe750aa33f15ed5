"""What an export says of itself in `pyhybrid.json`. csrc/runtime/manifest.cpp reads it."""

from typing import Any

from pyhybrid.deploy.hydrogens import STRIPPED
from pyhybrid.deploy.units import ev_per_unit, unit_of
from pyhybrid.nn import Model, Profile
from pyhybrid.nn.committee import Committee
from pyhybrid.nn.convs import CONVS

FORMAT_VERSION = 1
DESCRIPTION_FILE = "pyhybrid.json"


def input_widths(profile: Profile) -> dict[str, int]:
    """The columns of each field that a user supplies besides atoms, positions and edges."""
    widths = {name: len(columns) for name, columns in profile.vocabularies.items()}
    widths |= profile.layout or {}
    widths |= {name: sum(parts.values()) for name, parts in profile.extras.items()}
    return {name: width for name, width in widths.items() if name != "numbers"}


def input_fields(model: Model) -> list[str]:
    """Those that an export requires. Periodic structures add `shifts`, and for stress `cell`."""
    profile = model.profile
    geometry = ["positions"] if profile.geometric else []
    given = [*profile.vocabularies, *geometry, *(profile.layout or ()), *profile.extras]
    return ["ptr", "edge_index", *dict.fromkeys(given)]


def molecules_only(model: Model) -> bool:
    return len(model.inputs.encoders) > 0 and not model.profile.periodic


def reach(model: Model) -> float | None:
    """How far away, in Å, an atom can be and still change another's energy; None for no limit."""
    config, cutoff = model.config, model.profile.cutoff
    if cutoff is None or config.attention or config.pooling or len(model.inputs.encoders) > 0:
        return None
    return cutoff * config.layers * CONVS[str(config.conv)].hops


def describe(committee: Committee) -> dict[str, Any]:
    model, profile = committee.models[0], committee.profile
    return {
        "format_version": FORMAT_VERSION,
        "inputs": input_fields(model),
        "cutoff": profile.cutoff,
        "elements": profile.vocabularies["numbers"][0],
        "graph_targets": [target.name for target in profile.graph_targets],
        "atom_targets": [target.name for target in profile.atom_targets],
        "kinds": {target.name: target.kind for target in profile.targets},
        "classes": {target.name: target.classes for target in profile.targets if target.classes},
        "units": {target.name: unit_of(target, profile) for target in profile.targets},
        "extra_inputs": profile.extras,
        "widths": input_widths(profile),
        "vocabularies": profile.vocabularies,
        "members": len(committee.members),
        "energy": profile.energy and profile.energy.name,
        "ev_per_unit": ev_per_unit(profile),
        "has_atom_energies": profile.differentiated,
        "reach": reach(model),
        "molecules_only": molecules_only(model),
        "lacks_hydrogens": STRIPPED,
    }
