"""The quick start's commands, as that page shows them, and the links between the pages."""

import csv
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import ase.build
import ase.io
import gemmi
import numpy as np
import pytest
from ase.calculators.lj import LennardJones

ROOT = Path(__file__).parents[2]
QUICK_START = ROOT / "docs" / "quick_start.md"
SHORTER = {"train": ["--epochs", 1], "study": ["--epochs", 1, "--trials", 0, "--seeds", 2]}

CIF = """data_salt
_cell_length_a {side}
_cell_length_b {side}
_cell_length_c {side}
_cell_angle_alpha 90
_cell_angle_beta 90
_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'P m -3 m'
loop_
_atom_site_type_symbol
_atom_site_fract_x
_atom_site_fract_y
_atom_site_fract_z
"""


def walks():
    """By heading, the arguments of each `pyhybrid` command under it."""
    sections = QUICK_START.read_text().split("\n## ")[1:]
    return {
        text.partition("\n")[0]: list(map(shlex.split, re.findall(r"(?m)^ +pyhybrid (.+)", text)))
        for text in sections
    }


@pytest.fixture
def walk(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def walk(heading):
        for arguments in walks()[heading]:
            assert command(*arguments, *SHORTER.get(arguments[0], ())) == (0, ""), arguments

    return walk


def test_no_command_of_the_quick_start_lies_outside_its_three_walks():
    shown = re.findall(r"(?m)^ *pyhybrid ", QUICK_START.read_text())
    assert len(walks()) == 3
    assert sum(map(len, walks().values())) == len(shown)


def test_from_a_csv_to_predictions_and_a_study(walk, table):
    shutil.copy(table, "molecules.csv")
    Path("new.csv").write_text("smiles\nCCO\nnonsense\n")
    walk("From a CSV to a model, predictions and a study")

    assert json.loads(Path("logp_run/metrics.json").read_text())["test"]["logp"]["mae"] > 0
    assert Path("logp_run/parity.png").is_file()
    good, bad = csv.DictReader(Path("predictions.csv").read_text().splitlines())
    assert np.isfinite(float(good["pred_logp"])) and not good["error"]
    assert bad["error"] and not bad["pred_logp"]
    trainings = list(csv.DictReader(Path("logp_study/study.csv").read_text().splitlines()))
    assert [row["error"] for row in trainings] == [""] * 8  # four schemes, two seeds
    assert Path("logp_study/report.html").is_file()


def test_from_cifs_to_charges(walk):
    Path("mofs").mkdir()
    for i in range(10):
        sites = f"_atom_site_charge\nCs 0 0 0 0.8{i}\nCl .5 .5 .5 -0.8{i}\n"
        Path(f"mofs/{i}.cif").write_text(CIF.format(side=4 + i / 20) + sites)
    Path("new_mofs").mkdir()
    for anion in ("Cl", "Br"):
        sites = f"Cs 0 0 0\n{anion} .5 .5 .5\n"
        Path(f"new_mofs/{anion}.cif").write_text(CIF.format(side=4.12) + sites)
    walk("From CIFs to charges")

    with zipfile.ZipFile("charged.zip") as archive:
        unknown, known = (gemmi.cif.read_string(archive.read(n))[0] for n in archive.namelist())
    caesium, chlorine = map(float, known.find_values("_atom_site_pred_charge"))
    assert caesium > 0.5 and chlorine == pytest.approx(-caesium)
    assert "Br" in unknown.find_value("_error")


def test_from_a_trajectory_to_an_export(walk):
    for seed in range(10):
        frame = ase.build.bulk("Si")
        frame.rattle(0.1, seed)
        frame.calc = LennardJones(sigma=2.1)
        frame.get_forces()
        ase.io.write("silicon.extxyz", frame, append=True)
    walk("From a trajectory to LAMMPS")

    with zipfile.ZipFile("silicon.pt") as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/pyhybrid.json"))
        export = json.loads(archive.read(name))
    # What the pair style needs, on any number of ranks.
    assert (export["elements"], export["ev_per_unit"]) == ([14], 1)
    assert export["has_atom_energies"] and export["reach"]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_relative_link_resolves():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^):]+)\)", prose(page))]
    broken = []
    for page, link in links:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert links
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/(\w+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
