import gzip

import gemmi
import numpy as np
import pytest
from ase.spacegroup import crystal
from numpy.testing import assert_allclose

from pyhybrid.errors import InputError

CELL = """_cell_length_a 5.6(1)
_cell_length_b 5.6
_cell_length_c 5.6
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
"""
SITES = """loop_
_atom_site_label
_atom_site_type_symbol
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
_atom_site_occupancy
_atom_site_charge
_atom_site_note
Na1 Na1+ 0 0 0 1 0.8(1) yes
Cl1 Cl1- 0.5 0.5 0.5 1. -0.8 no
"""
GROUP = "_symmetry_space_group_name_H-M 'F m -3 m'\n"
OPERATIONS = "loop_\n_symmetry_equiv_pos_as_xyz\n" + "".join(
    f"'{op.triplet()}'\n" for op in reversed(list(gemmi.SpaceGroup("Fm-3m").operations()))
)
SALT = f"data_x\n{CELL}{GROUP}{SITES}"


def places(atoms):
    fractions = atoms.get_scaled_positions().round(3) % 1
    return sorted(zip(atoms.numbers.tolist(), map(tuple, fractions.tolist()), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        SALT,
        SALT.replace(GROUP, OPERATIONS),
        SALT.replace(GROUP, "_space_group_name_Hall '-F 4 2 3'\n"),
        SALT.replace(GROUP, "_symmetry_Int_Tables_number 225\n"),
        "{'_ref': 'a database wrote this'}\n" + SALT,
        "\ufeff" + SALT.replace("\n", "\r\n"),
        "data_global\n_publ_section_title\n;\ndata_x is salt\n;\n" + SALT,
        SALT.replace("_atom_site_type_symbol\n", "").replace(" Na1+", "").replace(" Cl1-", ""),
        SALT.replace("_atom_site_charge", "_atom_type_charge").replace("Na1+", "NA"),
        SALT.replace("_atom_site_", "_atom_site.").replace("_cell_", "_cell."),
        SALT + "Na2 Na 0.5 0.5 0.0001 1 0.8 yes\n",
    ],
    ids=[
        "name",
        "list",
        "hall",
        "number",
        "header",
        "windows",
        "global",
        "labels",
        "types",
        "dots",
        "repeated",
    ],
)
def test_symmetry_fills_the_cell_and_carries_the_columns(write, read, content):
    (record,) = read(write(content, "salt.cif")).records
    expected = crystal(["Na", "Cl"], [(0, 0, 0), (0.5, 0.5, 0.5)], spacegroup=225, cellpar=5.6)
    assert (record.name, record.error, list(record.arrays)) == ("salt", "", ["charge"])
    assert places(record.item.as_atoms()) == places(expected)
    assert_allclose(record.item.cell, 5.6 * np.eye(3), atol=1e-12)
    assert_allclose(record.arrays["charge"][:, 0], np.where(record.item.numbers == 11, 0.8, -0.8))


def test_rounded_special_positions_in_an_oblique_cell(write, read):
    cell = CELL.replace("gamma 90", "gamma 120")
    sites = SITES.replace("0.5 0.5 0.5", "0.333 0.667 0.25").replace("0 0 0", "0.1 0.4 0.07")
    block = read(write(f"data_x\n{cell}_space_group_name_H-M_alt 'P 63/m m c'\n{sites}", "a.cif"))
    basis = [(0.1, 0.4, 0.07), (1 / 3, 2 / 3, 0.25)]
    expected = crystal(["Na", "Cl"], basis, spacegroup=194, cellpar=[5.6, 5.6, 5.6, 90, 90, 120])
    assert_allclose(block.atoms[0].cell, expected.cell, atol=1e-12)
    assert str(block.atoms[0].symbols.formula.format("hill")) == "Cl2Na24"
    assert places(block.atoms[0])[:24] == places(expected)[:24]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SALT.replace("1. -0.8", "0.9 -0.8"), "disordered, with partial occupancies (Cl1 0.9)"),
        (SALT.replace("0.5 0.5 0.5", "0.5 0.5 0"), "disordered: its sites 1 and 2 share a place"),
        (SALT.replace("F m -3 m", "F d -3 m"), "several settings"),
        (SALT.replace("F m -3 m", "Q 7"), "unknown space group"),
        (SALT.replace("Na1+", "Wat"), "unknown element 'Wat'"),
        (SALT.replace("Na1 Na1+", "CA1 ?"), "'CA1' could be C or Ca"),
        (SALT.replace("0.5 0.5 0.5", "0.5 ? 0.5"), "Cl1 lacks a coordinate"),
        (SALT.replace("5.6(1)", "0"), "has no volume"),
        (SALT.replace(CELL, ""), "no cell"),
        (SALT.replace(SITES, ""), "no table of atoms"),
        (SALT.replace(" no\n", "\n"), "not valid CIF"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_bad_block_is_named_and_its_neighbours_are_kept(write, read, content, cause):
    block = read(write(gzip.compress((SALT + content + SALT).encode()), "a.cif.gz"))
    assert block.usable == [0, 2]
    assert cause in block.errors[1]


def test_of_several_charge_columns_one_is_asked_for(write, load):
    content = SALT.replace("site_charge", "site_ddec_charge").replace("_note", "_bader_charge")
    path = write(content.replace("yes", "0.7").replace("no\n", "-0.7\n") * 3, "a.cif")
    for name in ("bader_charge", "_atom_site_bader_charge"):
        assert set(load(path, name).graphs.columns["atom_labels"][:, 0]) == {0.7, -0.7}
    for targets in ([], ["charge"]):
        with pytest.raises(InputError, match="ddec_charge, bader_charge"):
            load(path, *targets)


def test_a_tag_of_the_users_own_is_a_label(write, read):
    assert read(write(SALT + "_band_gap 5.1\n_cell_volume 175\n", "a.cif")).columns == {
        "band_gap": ["5.1"]
    }
