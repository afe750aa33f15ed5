import itertools

import numpy as np
import pytest
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from pyhybrid.config import InputConfig
from pyhybrid.data import prepare_store
from pyhybrid.errors import InputError

RINGS = ["C1CC1", "C1CCC1", "c1ccccc1", "c1ccncc1", "C1CCOC1=O", "c1cc[nH]c1", "n1cccc1"]
SMILES = [a + b + c for a in ("C", "OC") for b, c in itertools.product(RINGS[:2], RINGS)]
SMILES += ["C" * n + RINGS[2] for n in range(12)] + ["CC", "CCO", "CCN"]


def table(values):
    return "smiles,y\n" + "".join(f"CC,{value}\n" for value in values)


def by_split(dataset):
    values = dataset.graphs.columns["graph_labels"][:, 0]
    return [values[indices].tolist() for indices in dataset.splits.values()]


def test_separate_files(write, load):
    train, test = write(table([1, 2, 3]), "a.csv"), write("Split,smiles,y\ntrain,C,5\n", "c.tsv")
    validation = write(table([4]), "b.csv")
    dataset = load(train, "y", validation=str(validation), test=str(test))
    assert by_split(dataset) == [[1, 2, 3], [4], [5]]
    assert by_split(load(train.parent / "*.csv", "y", test=str(validation)))[2] == [4]
    assert list(map(len, by_split(load(train, "y", test=str(test))))) == [2, 1, 1]
    for settings, message in [
        ({"test": str(train)}, "same as another split"),
        ({"test": str(write("1\n\nH 0 0 0", "a.xyz"))}, "holds structures"),
        ({"test": str(test), "split": "scaffold"}, "a file gives the test set"),
    ]:
        with pytest.raises(InputError, match=message):
            load(train, "y", **settings)


@pytest.mark.parametrize(
    "layout", ["test_data/x_{}.csv", "{}/part.csv", "{}set.csv", "x{}Data.csv"]
)
def test_the_names_in_a_folder_give_the_splits(write, load, tmp_path, layout):
    for split, values in {"train": [1, 2], "val": [3], "Test": [4]}.items():
        write(table(values), "set/" + layout.format(split.title() if "D" in layout else split))
    assert by_split(load(tmp_path / "set", "y")) == [[1, 2], [3], [4]]
    write(table(range(5)), "set/" + layout.format("all"))
    with pytest.raises(InputError, match="named after splits, but not"):
        load(tmp_path / "set", "y")


def test_random_overrides_the_column(write, load):
    path = write("smiles,y,split\n" + "CC,1.5,fold 1\n" * 10)
    assert list(map(len, by_split(load(path, split="random")))) == [8, 1, 1]


@pytest.mark.parametrize("name", ["a.csv", "a.xyz"])
def test_no_scaffold_is_in_two_splits(write, load, name):
    rows = [
        f"{s},1.5\n" if name == "a.csv" else f'1\nsmiles="{s}" y=1.5\nH 0 0 0\n' for s in SMILES
    ]
    path = write("smiles,y\n" * (name == "a.csv") + "".join(rows), name)
    scaffolds, tests = np.array(list(map(MurckoScaffoldSmiles, SMILES))), set()
    for seed in range(3):
        splits = load(path, split="scaffold", seed=seed).splits
        assert list(map(len, splits.values())) == [35, 4, 4]
        assert sum(len(set(scaffolds[part])) for part in splits.values()) == len(set(scaffolds))
        tests.add(tuple(splits["test"]))
    assert len(tests) == 3


def test_what_a_scaffold_split_needs(write, load, tmp_path):
    with pytest.raises(InputError, match="1 scaffold"):
        load(write(table(range(9))), split="scaffold")
    with pytest.raises(InputError, match="no `smiles`"):
        load(write("1\ny=1\nH 0 0 0\n", "a.xyz"), split="scaffold")
    prepare_store(write(table(range(9))), tmp_path / "a.bp", InputConfig(), lambda _: [])
    for settings in ({"split": "scaffold"}, {"test": "b.csv"}):
        with pytest.raises(InputError, match="prepared without"):
            load(tmp_path / "a.bp", **settings)


def test_a_test_file_is_not_mixed_with_unnamed_ones(write, load, tmp_path):
    write(table(range(9)), "set/molecules.csv")
    test = write(table([10]), "set/test.csv")
    with pytest.raises(InputError, match=r"named after splits, but not molecules\.csv"):
        load(tmp_path / "set", "y")
    assert by_split(load(tmp_path / "set", "y", test=str(test)))[2] == [10]
    assert len(load(tmp_path / "set", "y", split="random")) == 10
    assert len(load(write(table([20, 21])), "y", test=str(tmp_path / "set")).splits["test"]) == 10


def test_an_old_column_does_not_move_a_test_file_into_training(write, load, tmp_path):
    write("smiles,y,split\nC,1,train\nC,2,val\n", "set/train.csv")
    write("smiles,y,split\nC,3,train\n", "set/test.csv")
    assert by_split(load(tmp_path / "set", "y")) == [[1], [2], [3]]


@pytest.mark.parametrize("split", ["scaffold", "random"])
def test_a_store_keeps_its_kind_of_split(write, load, tmp_path, split):
    path = write("smiles,y,split\n" + "".join(f"{s},{i},train\n" for i, s in enumerate(SMILES)))
    prepare_store(path, tmp_path / "a.bp", InputConfig(split=split), lambda _: [])
    assert by_split(load(tmp_path / "a.bp")) == by_split(load(path, split=split))


@pytest.mark.parametrize("key", ["labels", "test"])
def test_a_store_is_not_used_for_a_file_that_has_changed(write, load, tmp_path, key):
    store, given = tmp_path / "a.bp", {key: str(write(table([7]), "b.csv"))}
    prepare_store(write(table(range(9))), store, InputConfig(**given), lambda _: [])
    before = by_split(load(store, **given))
    other = write(table([8]), "b.csv")
    with pytest.raises(InputError, match=r"b\.csv has changed since"):
        load(store, **given)
    other.unlink()
    assert by_split(load(store, **given)) == before


@pytest.mark.parametrize("suffix", ["csv", "xyz"])
def test_a_record_of_the_test_file_is_not_trained_on(write, load, suffix):
    def text(values):
        frames = "".join(f"1\ny={value}\nH 0 0 0\n" for value in values)
        return table(values) if suffix == "csv" else frames

    test = str(write(text([3, 1]), f"b.{suffix}"))
    dataset = load(write(text(range(5)), f"a.{suffix}"), "y", test=test)
    assert by_split(dataset)[2] == [3, 1]
    assert dataset.skipped == [(2, "it is in the test set too"), (4, "it is in the test set too")]


def test_a_column_may_differ_in_case_between_files(write, load):
    test = str(write("SMILES,Y\nC,7\n", "b.csv"))
    assert by_split(load(write(table(range(5))), "y", test=test))[2] == [7]


def test_a_store_is_no_test_file(write, load, tmp_path):
    prepare_store(path := write(table(range(9))), tmp_path / "a.bp", InputConfig(), lambda _: [])
    with pytest.raises(InputError, match="is a store already"):
        load(path, test=str(tmp_path / "a.bp"))
