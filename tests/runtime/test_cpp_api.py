import json
import subprocess
from zipfile import ZipFile

import ase.build
import ase.io
import networkx
import numpy as np
import pytest
import vesin
from ase import Atoms
from numpy.testing import assert_allclose
from simulations import CUTOFF, ROOT, SANITIZER_OPTIONS, alloy

import pyhybrid
from benchmarks.cmake import build_project
from pyhybrid.data import graphs_from_items
from pyhybrid.deploy import torchscript
from pyhybrid.sample import SAMPLE_PATH

FORMATS = ROOT / "tests" / "formats"
TINY = {"layers": 1, "hidden": 8, "heads": 2, "epochs": 1}


def system_of(atoms, **more):
    cell = atoms.cell.array * atoms.pbc[:, None]
    return {"numbers": atoms.numbers, "positions": atoms.positions, "cell": cell, **more}


def bond_graph(smiles, **more):
    batch = graphs_from_items([smiles], 0.0).graphs.batch([0])
    once = batch["edge_index"][0] < batch["edge_index"][1]
    return {
        "numbers": batch["numbers"].numpy(),
        "bonds": batch["edge_index"].T[once].numpy(),
        "atom_categories": batch["atom_categories"].numpy(),
        "bond_categories": batch["bond_categories"][once].numpy(),
        **more,
    }


def awkward_structures():
    astray, slab, wire, cluster = (alloy(seed, (2, 3, 2)) for seed in range(4))
    astray.positions += np.random.default_rng(0).integers(-9, 9, (12, 3)) @ astray.cell
    slab.pbc, wire.pbc, cluster.pbc = (True, False, True), (False, True, False), False
    slab.cell[1] = wire.cell[0] = 0
    skewed = alloy(4)
    skewed.cell[2] += 5 * skewed.cell[0]
    apart = Atoms("CuAu", [[0, 0, 0], [9e5, -9e5, 9e5]])
    pair = Atoms("CuAu", [[0, 0, 0], [0, 2.5, 0]])
    lone = [ase.build.bulk("Cu", a=3.6), Atoms("Cu"), apart, pair]
    return [astray, slab, wire, cluster, skewed, *lone, alloy(5, (4, 4, 4))]


@pytest.mark.parametrize(
    ("name", "suffix"), [("local", ".pt"), ("attention", ".pt"), ("attention", ".pt2")]
)
def test_structures_give_what_python_gives(drive, potential, exported, name, suffix):
    run, structures = potential(name), awkward_structures()
    about, *results = drive(exported(run, suffix), map(system_of, structures))
    assert about == {
        "format_version": 1,
        "cutoff": CUTOFF,
        "reach": 2 * CUTOFF if name == "local" else -1,
        "ev_per_unit": 1,
        "elements": [29, 79],
        "energy": ["eV"],
        "forces": ["eV/Å"],
    } | ({"stress": ["eV/Å^3"], "level": ["Å³"]} if name == "attention" else {})
    model, calculator = pyhybrid.load(run), pyhybrid.Calculator(run)
    for atoms, result in zip(structures, results, strict=True):
        for target, (expected,) in model.predict(atoms).items():
            assert_allclose(result[target], np.ravel(expected), atol=2e-5)
        assert (result["@energy"], result["@forces"]) == (result["energy"], result["forces"])
        energies = calculator.get_potential_energies(atoms)
        assert_allclose(result["@atom_energies"], energies, atol=2e-5)
        assert ("@stress" in result) == atoms.pbc.all()
        if atoms.pbc.all():
            assert_allclose(result["@stress"], calculator.get_stress(atoms), atol=1e-6)


def test_a_neighbour_list_may_be_half_or_full_with_a_skin_and_repeats(drive, potential, exported):
    for_lists = []
    for atoms in (alloy(0), ase.build.bulk("Cu", a=3.6)):
        for_lists.append(system_of(atoms))
        for full in (False, True):
            search = vesin.NeighborList(cutoff=CUTOFF + 1, full_list=full)
            pairs, images = search.compute(atoms.positions, atoms.cell.array, True, "PS")
            rows = np.random.default_rng(0).permutation(np.c_[pairs, images @ atoms.cell])
            for_lists.append(system_of(atoms, neighbours=[*rows, *rows[:9], np.zeros(5)]))
    _, *results = drive(exported(potential("local")), for_lists)
    for own, *listed in (results[:3], results[3:]):
        for result in listed:
            for name, values in own.items():
                assert_allclose(result[name], values, atol=2e-5)


@pytest.mark.parametrize("name", ["local", "dimenet"])
def test_domains_with_a_halo_of_the_stated_reach_add_up(drive, potential, exported, name):
    chain = Atoms("Cu8Au", [[2.4 * i, 0.9 * (i % 2), 0] for i in range(9)])
    model = exported(potential(name))
    about, whole = drive(model, [system_of(chain)])
    orders = [
        [i for i in np.argsort(distances) if distances[i] < about["reach"]]
        for distances in chain.get_all_distances()
    ]
    _, *parts = drive(model, [system_of(chain[order], owned=1) for order in orders])
    forces = np.zeros((9, 3))
    for order, part in zip(orders, parts, strict=True):
        forces[order] += np.reshape(part["@forces"], (-1, 3))
        assert len(order) < 9 and "energy" not in part
    assert_allclose([part["@energy"][0] for part in parts], whole["@atom_energies"], atol=1e-6)
    assert_allclose(forces.ravel(), whole["@forces"], atol=1e-6)


def test_bad_structures_are_refused(drive, potential, exported):
    good = system_of(alloy(0))
    faults = {
        "atom 1: the element Si was not seen": {"numbers": [29, 14, 29, 29]},
        "the atomic number -3 was not seen": {"numbers": [-3, 29, 29, 29]},
        "there are no atoms": {"numbers": [], "positions": []},
        "4 atoms and 1 positions": {"positions": [0, 0, 0]},
        "atom 0 has the coordinate nan": {"positions": good["positions"] * np.nan},
        "atoms 0 and 1 are at the same place": {"positions": good["positions"][[0, 0, 2, 3]]},
        "has zero volume": {"cell": [[3, 0, 0], [6, 0, 0], [0, 0, 0]]},
        "is it in Å?": {"cell": good["cell"] / 10},
        "too thin or too skewed": {"cell": [[5, 0, 0], [9e4, 5, 0], [0, 9e4, 5]]},
        "has the pair 0, 4, but there are 4 atoms": {"neighbours": [0, 4, 0, 0, 0]},
        "is not finite": {"neighbours": [0, 1, np.nan, 0, 0]},
        "cannot be split into domains": {"owned": 2},
        "the model has no input 'charge'": {"charge": 1},
        "give it a Structure": {"bonds": [0, 1]},
    }
    _, *results = drive(exported(potential("attention")), [good | x for x in faults.values()])
    for message, result in zip(faults, results, strict=True):
        assert message in result["error"]


def test_molecules_with_extra_inputs_and_classes(drive, exported, tmp_path):
    smiles = ["C", "CCO", "CC=O", "c1ccccc1", "CC(=O)[O-].[Na+]", "OCCO"]
    rows = [
        f"{s},{i % 7 + 0.5},{['red', 'green', 'blue'][i % 3]},{i},{-i % 5}"
        for i, s in enumerate(smiles * 9)
    ]
    (table := tmp_path / "table.csv").write_text("\n".join(["smiles,Δ€𝛑,colour,t,p", *rows]))
    settings = {"targets": ["Δ€𝛑", "colour"], "input": {"extra": ["t", "p"]}, "scheme": 4}
    run = pyhybrid.fit(data=table, out=tmp_path / "run", **settings, **TINY).path
    good = bond_graph("CCO", t=3, p=1)
    faults = {
        "the input 't' is missing": bond_graph("CCO", p=1),
        "the input 't' has 2 values, not 1 x 1": good | {"t": [1, 2]},
        "not finite": good | {"t": np.inf},
        "bond_categories[0] = 77 was not seen": good | {"bond_categories": [77, 0, 0] * 2},
        "is listed twice": good | {"bonds": [0, 1, 1, 0]},
        "does not join two of the 3 atoms": good | {"bonds": [0, 1, 1, 3]},
        "give it a Graph": system_of(Atoms("C")),
    }
    graphs = [*(bond_graph(s, t=3, p=1) for s in smiles), *faults.values()]
    about, *results = drive(exported(run), graphs)
    assert about["Δ€𝛑"] == [""]
    expected = pyhybrid.load(run).predict(smiles, inputs={"t": 3, "p": 1})
    for name, ours in [("Δ€𝛑", "Δ€𝛑"), ("colour_probability", "colour")]:
        values = [result[ours] for result in results[:6]]
        assert_allclose(np.ravel(values), expected[name].ravel(), atol=1e-5)
    for message, result in zip(faults, results[6:], strict=True):
        assert message in result["error"]


def test_plain_graphs(drive, exported, tmp_path):
    graphs = [networkx.path_graph(size) for size in range(2, 22)]
    for graph in graphs:
        graph.graph["y"] = len(graph) + 0.5
        networkx.set_node_attributes(graph, {i: [i / 2, 1.5] for i in graph}, "x")
        networkx.set_edge_attributes(graph, {e: e[0] % 2 for e in graph.edges}, "edge_attr")
    run, graph = pyhybrid.fit(data=graphs, out=tmp_path, **TINY).path, graphs[3]
    system = {
        "numbers": [0] * 5,
        "bonds": list(graph.edges),
        "node_values": [x for _, x in graph.nodes(data="x")],
        "edge_codes": [code for *_, code in graph.edges(data="edge_attr")],
    }
    _, result = drive(exported(run), [system])
    assert_allclose(result["y"], pyhybrid.load(run).predict(graph)["y"], atol=1e-5)


def test_a_model_of_molecules_refuses_crystals_and_missing_hydrogens(drive, exported, tmp_path):
    frames = ase.io.read(SAMPLE_PATH, ":30")
    run = pyhybrid.fit(data=frames, targets=["gap", "mulliken"], out=tmp_path, **TINY).path
    ethanol, dioxide = ase.build.molecule("CH3CH2OH"), ase.build.molecule("CO2")
    systems = [*map(system_of, (dioxide, ethanol[:3])), system_of(ethanol, cell=6 * np.eye(3))]
    _, result, stripped, periodic = drive(exported(run), systems)
    expected = pyhybrid.load(run).predict(dioxide)
    assert result.keys() == expected.keys()
    assert_allclose(result["mulliken"], expected["mulliken"][0], atol=1e-6)
    assert "lack its hydrogens" in stripped["error"]
    assert "trained on molecules" in periodic["error"]


def test_exports_of_format_version_1_load(drive):
    ethanol = ase.build.molecule("CH3CH2OH")
    _, result, stripped = drive(
        FORMATS / "painn_export_1.pt", map(system_of, (ethanol, ethanol[:3]))
    )
    assert result["gap"] == pytest.approx([0.23130935659257407], abs=1e-6)
    assert stripped["error"].startswith("it seems to lack its hydrogens")
    good = bond_graph("CCCO")
    inexact = good | {"bond_categories": good["bond_categories"] + 0.5}
    _, result, refused = drive(FORMATS / "pna_export_1.pt", [good, inexact])
    assert result["gap"] == pytest.approx([0.2590555768698657], abs=1e-6)
    assert "bond_categories[0] = 1.5 was not seen" in refused["error"]


def test_damaged_and_foreign_files_are_refused(drive, potential, exported, tmp_path):
    whole = exported(potential("local")).read_bytes()
    with ZipFile(exported(potential("local"))) as archive:
        weights = max(
            (x for x in archive.infolist() if "/data/" in x.filename), key=lambda x: x.file_size
        )
    flipped = bytearray(whole)
    flipped[weights.header_offset + 200] ^= 1
    checkpoint = (potential("local") / "best.pt").read_bytes()
    for content in (b"", whole[:-100], flipped, checkpoint):
        (path := tmp_path / "bad.pt").write_bytes(content)
        assert drive(path) == [
            {"error": f"{path}: it is damaged, or is not from `pyhybrid export`"}
        ]
    assert "No such file" in drive(tmp_path / "absent.pt")[0]["error"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format version 2; upgrade pyhybrid"),
        ({"package": {"torch_version": "9.1"}}, "compiled with torch 9.1"),
    ],
)
def test_exports_for_other_versions_are_refused(drive, tmp_path, change, message):
    with ZipFile(FORMATS / "pna_export_1.pt") as old, ZipFile(tmp_path / "new.pt", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(content) | change) if ".json" in name else content
            )
    assert message in drive(tmp_path / "new.pt")[0]["error"]


def test_another_torch_is_an_exception(drive, programs):
    (result,) = drive(FORMATS / "pna_export_1.pt", LD_PRELOAD=programs / "libtorch_cpu.so")
    assert "but the program has torch 9.1" in result["error"]


@pytest.mark.parametrize(
    ("name", "suffix", "calls"), [("least", ".pt", 100_000), ("attention", ".pt2", 5_000)]
)
def test_threads_agree_and_memory_stays_flat(drive, potential, exported, name, suffix, calls):
    systems = [system_of(Atoms("CuAuCu", [[0, 0, 0], [0, 2.5, 0], [x, 2, 0]])) for x in (2, 3, 9)]
    *_, last = drive(exported(potential(name), suffix), systems, calls)
    assert last["different"] == 0
    assert last["growth"] < 1e6


def test_the_example_needs_no_python(potential, exported, tmp_path):
    program = build_project(ROOT / "examples" / "simulation", tmp_path) / "crystal"
    command = [program, exported(potential("local")), "Cu"]
    output = subprocess.check_output(command, env=SANITIZER_OPTIONS)
    atoms = ase.build.bulk("Cu", "diamond", a=5.44)
    atoms.positions[1, 0] += 0.1
    expected = pyhybrid.load(potential("local")).predict(atoms)
    energy, force = map(float, output.split()[1::2])
    assert_allclose(
        [energy, force], [expected["energy"][0], expected["forces"][0][1, 0]], atol=1e-4
    )
    assert b"libpython" not in subprocess.check_output(["ldd", program])


def test_a_committees_error_bars_are_the_same_everywhere(drive, potential, exported):
    run, atoms = potential("committee"), alloy(60)
    expected, calculator = pyhybrid.load(run).predict(atoms), pyhybrid.Calculator(run)
    assert {"energy_spread", "forces_spread", "forces_lower", "forces_upper"} < expected.keys()
    _, from_cpp = drive(exported(run), [system_of(atoms)])
    scripted = torchscript.load(exported(run))(graphs_from_items([atoms], CUTOFF).graphs.batch([0]))
    for name, (values,) in expected.items():
        for other in (from_cpp[name], scripted[name], calculator.get_property(name, atoms)):
            assert_allclose(np.ravel(other), np.ravel(values), atol=2e-5)
