"""Files as their publishers ship them, from the folder that PYHYBRID_DATA names."""

import gzip
import io
import itertools
import os
import tarfile
import warnings
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rdkit import Chem

import pyhybrid
from pyhybrid.config import InputConfig
from pyhybrid.data.sources import open_source

DATA = Path(os.environ.get("PYHYBRID_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="PYHYBRID_DATA is not set")

CRYSTALS = {
    "05000N2.cif": 84,
    "1000041.cif": 8,
    "1011031.cif": 8,
    "2013551.cif": 3,
    "2242624.cif": 5,
    "ABAVIJ_clean.cif": 108,
    "DB0-m24_o19_o19_sra_repeat.cif": 16,
    "IRMOF-1.cif": 424,
    "LTA4A.cif": 576,
    "qmof-fef756d.cif": 116,
    "POSCAR_Al2O3": 30,
    "POSCAR_NaCl": 8,
    "POSCAR_ZnO": 4,
}


@pytest.mark.parametrize("name", CRYSTALS)
def test_crystals_agree_with_ase(read, name):
    (record,) = read(path := DATA / "formats" / name).records
    with warnings.catch_warnings(action="ignore"):
        if path.suffix == ".cif":
            text = path.read_bytes()
            expected = ase.io.read(
                io.BytesIO(text[text.index(b"data_") :]), 0, "cif", store_tags=True
            )
        else:
            expected = ase.io.read(path)
    atoms = record.item.as_atoms()
    assert len(atoms) == len(expected) == CRYSTALS[name]
    assert_allclose(atoms.cell, expected.cell, atol=1e-9)
    steps = atoms.get_scaled_positions()[:, None] - expected.get_scaled_positions()
    distances = np.linalg.norm((steps - steps.round()) @ atoms.cell.array, axis=2)
    assert distances.min(1).max() < 0.002
    partners = distances.argmin(1)
    assert atoms.numbers.tolist() == expected.numbers[partners].tolist()
    for tag in (tag for tag in expected.info if "charge" in tag):
        charges = np.array(expected.info[tag])[expected.arrays["spacegroup_kinds"][partners]]
        assert_allclose(record.arrays[tag.split("_", 3)[3]][:, 0], charges)


@pytest.mark.parametrize(
    ("name", "geometric"),
    {"cdk2": 1, "HWB.v3000": 1, "TYR.v3000": 1, "13136": 0, "solubility.test": 0}.items(),
)
def test_sdf_agrees_with_rdkit(read, name, geometric):
    block = read(path := DATA / "formats" / f"{name}.sdf")
    mols = list(Chem.SDMolSupplier(str(path), removeHs=not geometric))
    assert block.graphs.geometric == geometric
    assert block.graphs.node_counts.tolist() == [mol.GetNumAtoms() for mol in mols]
    for record, mol in zip(block.records, mols, strict=True):
        assert record.columns.items() >= {(k, mol.GetProp(k).strip()) for k in mol.GetPropNames()}
        if geometric:
            assert_allclose(record.item.positions, mol.GetConformer().GetPositions())


def test_the_other_formats(read):
    folder = DATA / "formats"
    assert "(Sn2 0.9, In 0.0672)" in read(folder / "4003024.cif").errors[0]
    assert len(read(folder / "chembl_drugs.csv").graphs) == 1935
    assert read(folder / "test.mol2").graphs.node_counts.tolist() == [11, 9, 9, 9]
    for path in folder.glob("*.pdb"):
        lines = [line for line in path.read_text().splitlines() if line[:6] in ("ATOM  ", "HETATM")]
        lines = [line for line in lines if line[16] in " A"]
        (atoms,) = read(path).atoms
        assert atoms.get_chemical_symbols() == [line[76:78].strip() for line in lines]
        assert atoms.positions[:, 2].tolist() == [float(line[46:54]) for line in lines]
    for path in (folder / "acac_H_transfer.xyz", DATA / "forces/silicon_test.extxyz.gz"):
        for record, atoms in zip(read(path).records, ase.io.read(path, ":"), strict=True):
            assert record.item.as_atoms() == atoms
            assert float(record.columns["energy"]) == atoms.get_potential_energy()


def test_qm9s_two_layouts_agree(read):
    sdf, xyz = (read(DATA / "qm9" / n) for n in ("gdb9_first21.sdf", "dsgdb9nsd_sample.tar.gz"))
    by_name = {record.name: record for record in sdf.records}
    pairs = [(r, by_name[r.name]) for r in xyz.records if r.name in by_name]
    assert (len(xyz.graphs), len(pairs) > 5) == (20, True)
    for one, other in pairs:
        assert float(one.columns["g298"]) == float(other.columns["g298"])
        assert_allclose(one.item.positions, other.item.positions, atol=1e-4)


def test_all_of_tmqm_is_joined():
    table = DATA / "tmqm/tmQM_dispersion_recomputed.csv"
    source = open_source(DATA / "tmqm/tmQM_X*.xyz.gz", InputConfig(labels=str(table)))
    expected = pd.read_csv(table, sep=";", dtype=str, keep_default_na=False).values.tolist()
    assert [[r.name, r.columns["Dispersion_E"]] for r in source.records()] == expected


def part_of(path, folder):
    """Of a large file, a few records in the same format."""
    if path.stat().st_size < 40_000:
        return path
    part = folder / path.name
    if path.name.endswith(".tar.gz"):
        with tarfile.open(path) as whole, tarfile.open(part, "w:gz") as archive:
            for member in itertools.islice(whole, 6):
                archive.addfile(member, whole.extractfile(member))
        return part
    with gzip.open(path, "rt") as file:
        lines = list(itertools.islice(file, 1200 if "xyz" in path.name else None))
    if "xyz" in path.name:
        del lines[max(i for i, line in enumerate(lines) if line.strip().isdecimal()) :]
    else:
        lines = lines[:: len(lines) // 200]
    part.write_bytes(gzip.compress("".join(lines).encode()))
    return part


@pytest.mark.parametrize(
    ("name", "targets", "settings"),
    [
        ("qm9/dsgdb9nsd_sample.tar.gz", ["g298", "mulliken"], {}),
        ("qm9/gdb9_first21.sdf", ["g298_atom"], {}),
        ("qm9/qm9_moleculenet_slice.csv.gz", ["gap"], {}),
        ("qm9/qm9_sample.extxyz.gz", ["gap"], {"split": "scaffold"}),
        ("zinc/zinc12k.csv.gz", [], {}),
        ("zinc/zinc12k_graphs.jsonl.gz", [], {}),
        ("zinc/zinc250k_recomputed.csv.gz", ["penalized_logp"], {}),
        ("tmqm/tmQM_X2.xyz.gz", ["Dispersion_E"], {"labels": "tmQM_dispersion_recomputed.csv"}),
        ("tmqm/published158_X.xyz.gz", ["HL_Gap"], {"labels": "published158_y.csv"}),
        ("tmqm/release2024_two_complexes.tar.gz", ["HL_Gap"], {"test_fraction": 0}),
        ("mof_charges/arcmof_repeat_sample.tar.gz", [], {}),
        ("mof_charges/core_mof_2014_ddec.tar.gz", [], {}),
        ("pcqm4mv2/pcqm4mv2_2k.csv.gz", [], {}),
        ("pcqm4mv2/pcqm4mv2_2k_cxsmiles.csv.gz", [], {}),
        ("pcqm4mv2/pcqm4mv2_2k_cxsmiles.csv.gz", [], {"coordinates": True}),
        ("pcqm4mv2/standin_iqspr_pubchem_gap.csv.gz", ["HOMO-LUMO gap"], {}),
        ("moleculenet/BBBP.csv.gz", ["p_np"], {"split": "scaffold"}),
        ("moleculenet/HIV.csv.gz", [], {}),
        ("moleculenet/Lipophilicity.csv.gz", ["exp"], {}),
        ("moleculenet/SAMPL.csv.gz", ["expt"], {}),
        ("moleculenet/delaney-processed.csv.gz", ["measured log solubility in mols per litre"], {}),
        ("moleculenet/muv.csv.gz", ["MUV-466"], {}),
        ("moleculenet/tox21.csv.gz", [], {}),
        ("moleculenet/toxcast.csv.gz", ["TOX21_p53_BLA_p1_ch1"], {}),
        ("forces/ethanol_train.xyz.gz", ["energy", "forces"], {"test": "ethanol_test.xyz.gz"}),
        (
            "forces/silicon_train.extxyz.gz",
            ["energy", "forces"],
            {"test": "silicon_test.extxyz.gz"},
        ),
        ("formats/solubility.test.sdf", ["SOL"], {}),
    ],
)
def test_it_trains(tmp_path, name, targets, settings):
    path, settings = DATA / name, dict(settings)
    if "labels" in settings:
        settings["labels"] = path.parent / settings["labels"]
    if "test" in settings:
        settings["test"] = part_of(path.parent / settings["test"], tmp_path)
    data = path if path.suffix == ".sdf" else part_of(path, tmp_path)
    small = {"epochs": 1, "layers": 1, "hidden": 8, "scheme": 1, "out": tmp_path / "run"}
    run = pyhybrid.fit(data=data, targets=targets, input=settings, **small)
    assert np.isfinite(pd.read_csv(run.path / "history.csv").filter(like="loss").values).all()
    skipped = run.path / "skipped.csv"
    assert not skipped.exists() or pd.read_csv(skipped).cause.str.contains("RDKit|SMILES").all()
