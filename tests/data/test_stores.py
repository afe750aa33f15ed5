import json
import resource
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from pyhybrid.config import InputConfig
from pyhybrid.data import cached_store, prepare_store
from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.errors import InputError
from pyhybrid.ranks import World

TABLE = "smiles,y,z\n" + "".join(f"{'C' * n},{n},{-n}\n" for n in range(1, 21))


@dataclass
class Degrees:
    key: str = "degrees"
    limit: int = 100
    calls: int = 0

    def __call__(self, edge_index, ptr, nodes):
        self.calls += 1
        if ptr.diff().max() > self.limit:
            raise ValueError("too large")
        degrees = edge_index[1].bincount(minlength=nodes).float()[:, None]
        return degrees, degrees[edge_index[0]]


@pytest.fixture
def prepare(write, tmp_path):
    def prepare(content=TABLE, encoders=(), targets=(), name="store.bp"):
        prepare_store(write(content), tmp_path / name, InputConfig(), lambda _: encoders, targets)
        return tmp_path / name

    return prepare


def test_encodings_are_stored_added_or_left_out(prepare, load, small_blocks):
    store = prepare(encoders=[Degrees(), Degrees("unwanted")])
    stored, added = Degrees(), Degrees("added")
    batch = load(store, "z", "y", encoders=[stored, added]).graphs.batch([2, 0])
    assert (stored.calls, added.calls) == (0, 11)  # each block, and the sample graph
    assert "node_unwanted" not in batch
    for key in ("degrees", "added"):
        assert batch[f"node_{key}"].tolist() == [[1], [2], [1], [0]]
        assert batch[f"edge_{key}"].tolist() == [[2], [1], [1], [2]]
    assert batch["graph_labels"].tolist() == [[-3, 3], [-1, 1]]
    assert batch["atom_labels"].shape == (4, 0)


def test_a_graph_too_large_for_an_encoder_is_named(prepare):
    with pytest.raises(InputError, match=r"input\.csv, record 20: too large"):
        prepare(encoders=[Degrees(limit=19)])


def test_targets_are_checked_before_the_long_work(prepare, load):
    encoder = Degrees()
    with pytest.raises(InputError, match="unknown target 'yy'; did you mean 'y'"):
        prepare(encoders=[encoder], targets=["yy"])
    assert encoder.calls == 0
    with pytest.raises(InputError, match=r"name a target \(choices: y, z\)"):
        load(prepare())
    with pytest.raises(InputError, match="given twice"):
        load(prepare(), "y", " Y")


def test_random_splits_follow_the_seed(prepare, load):
    store = prepare(name="no_suffix")
    first, again, other = (load(store, "y", seed=seed) for seed in (0, 0, 1))
    assert [len(split) for split in first.splits.values()] == [16, 2, 2]
    assert sorted(np.concatenate(list(first.splits.values()))) == list(range(20))
    assert fingerprint(first, World()) == fingerprint(again, World()) != fingerprint(other, World())
    assert len(load(store, "y", test_fraction=0).splits["test"]) == 0
    with pytest.raises(InputError, match="nothing to train on"):
        load(store, "y", test_fraction=0.9)


def test_validation_is_carved_from_train(write, load):
    splits = load(write("smiles,y,split\nN,0,test\n" + "C,1,train\n" * 10)).splits
    assert (len(splits["train"]), len(splits["validation"]), list(splits["test"])) == (9, 1, [0])


def test_fingerprint_follows_graphs_and_targets_only(write, load):
    def of(content):
        return fingerprint(load(write(content), "y"), World())

    assert of(TABLE) == of(TABLE.replace("-", ""))
    assert of(TABLE) != of(TABLE.replace("C,1,", "C,0,"))
    assert of(TABLE) != of(TABLE.replace("C,1,", "N,1,"))


def test_only_a_store_is_replaced_and_only_by_a_whole_one(prepare, load, write, tmp_path):
    precious = write("precious", "notes.bp")
    with pytest.raises(InputError, match="not a pyhybrid store"):
        prepare(name="notes.bp")
    assert precious.read_text() == "precious"
    store = prepare()
    with pytest.raises(InputError):
        prepare(encoders=[Degrees(limit=1)])
    assert len(load(store, "y").graphs) == 20
    assert len(load(prepare(TABLE + "N,1,1\n"), "y").graphs) == 21
    assert not list(tmp_path.glob(".partial*"))


def test_failed_write_leaves_no_store(prepare, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(OSError, match="cannot write"):
            prepare("smiles,y\n" + f"{'C' * 50},1\n" * 200)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["input.csv"]


@pytest.mark.parametrize("name", ["data.0", "md.0", "md.idx", "pyhybrid.json"])
def test_damaged_store(prepare, load, name):
    file = prepare() / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="is damaged"):
        load(file.parent, "y")


def test_newer_and_foreign_stores(prepare, load):
    manifest = prepare() / "pyhybrid.json"
    manifest.write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="upgrade pyhybrid"):
        load(manifest.parent)
    manifest.unlink()
    with pytest.raises(InputError, match="not a pyhybrid store"):
        load(manifest.parent)


def test_a_store_of_format_version_1_opens(load):
    dataset = load(Path(__file__).with_name("version_1.bp"))
    assert dataset.names == ["CCO", "C", "C/C=C/C"]
    assert dataset.graphs.columns["graph_labels"].tolist() == [[-59455.14628], [2], [3]]
    assert dataset.graphs.columns["numbers"].tolist() == [6, 6, 8, 6, 6, 6, 6, 6]
    assert [split.tolist() for split in dataset.splits.values()] == [[0], [1], [2]]
    assert dataset.skipped == [(2, "'xx' is not valid SMILES")]


def test_cache_is_reused_until_something_changes(write, cache):
    def cached(content=TABLE, encoder=None, **settings):
        encoders = [encoder or Degrees()]
        return cached_store(write(content), InputConfig(**settings), lambda _: encoders)

    store, encoder = cached(), Degrees()
    assert store.parent == cache
    assert cached(encoder=encoder, test_fraction=0.2) == store
    assert encoder.calls == 0
    others = {cached(TABLE + "N,1,1\n"), cached(cutoff=4.0), cached(encoder=Degrees("other"))}
    assert len(others - {store}) == 3
    (store / "data.0").write_bytes(b"")
    assert cached(encoder=encoder) == store
    assert encoder.calls == 1


def test_the_loser_of_a_race_uses_the_winners_store(write, load, cache):
    source, rival = write(TABLE), Degrees()

    class Overtaken(Degrees):
        def __call__(self, *arguments):
            self.race = pool.submit(load, source, "y", encoders=[rival])
            assert not wait([self.race], timeout=0.3).done
            return super().__call__(*arguments)

    with ThreadPoolExecutor() as pool:
        assert len(load(source, "y", encoders=[winner := Overtaken()])) == 20
    assert (len(winner.race.result()), rival.calls) == (20, 0)
    assert len(list(cache.iterdir())) == 1
