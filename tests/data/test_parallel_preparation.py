import errno
import os
import signal

import numpy as np
import pytest
import torch

from pyhybrid.config import InputConfig
from pyhybrid.data import prepare_store
from pyhybrid.data.draft import Draft
from pyhybrid.data.fingerprint import fingerprint
from pyhybrid.data.manifest import read_manifest
from pyhybrid.errors import InputError, Paused
from pyhybrid.ranks import World

pytestmark = pytest.mark.usefixtures("small_blocks")

TABLE = "smiles,y\n" + "".join(f"{'xx' if n in (5, 6) else 'C' * n},{n}\n" for n in range(1, 16))


class Process:
    """An encoder that shows who ran it."""

    key = "process"

    def __call__(self, edge_index, ptr, nodes):
        return torch.full((nodes, 1), float(os.getpid())), torch.zeros(edge_index.size(1), 1)


@pytest.fixture
def prepare(write, tmp_path, monkeypatch):
    def prepare(content=TABLE, cores=1, encoders=(), name="store.bp"):
        world = World()
        world.cores = cores
        monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
        store = tmp_path / name
        prepare_store(write(content), store, InputConfig(), lambda _: encoders, world=world)
        return store

    return prepare


@pytest.fixture
def written(monkeypatch):
    """The numbers of the blocks that this process writes. `fault` strikes at the fifth."""

    class Written(list):
        fault = None

    def spy(draft, number, block):
        if number == 4 and numbers.fault:
            fault, numbers.fault = numbers.fault, None
            raise fault
        numbers.append(number)
        return add(draft, number, block)

    numbers, add = Written(), Draft.add
    monkeypatch.setattr(Draft, "add", spy)
    return numbers


def test_the_store_is_the_same_for_any_number_of_workers(prepare, load):
    stores = [prepare(cores=cores, encoders=[Process()], name=f"{cores}.bp") for cores in (1, 3)]
    alone, shared = (load(store, encoders=[Process()]) for store in stores)
    assert len(np.unique(alone.graphs.columns["node_process"])) == 1
    assert len(np.unique(shared.graphs.columns["node_process"])) > 1
    assert fingerprint(alone, World()) == fingerprint(shared, World())
    assert (alone.names, alone.skipped) == (shared.names, shared.skipped)
    assert shared.records.tolist() == [1, 2, 3, 4, *range(7, 16)]
    assert read_manifest(stores[0]).labels == read_manifest(stores[1]).labels


@pytest.mark.parametrize("fault", [Paused(), OSError(errno.ENOSPC, "No space left on device")])
def test_finished_blocks_are_kept_unless_damaged(prepare, load, written, tmp_path, fault):
    prepare("smiles,y\nC,1\nN,2\nO,3\n")
    written.fault = fault
    with pytest.raises(type(fault)):
        prepare()
    assert len(load(tmp_path / "store.bp")) == 3
    (tmp_path / ".partial-store.bp/store/shards/2.bp/data.0").write_bytes(b"torn")
    written.clear()
    assert len(load(prepare())) == 13
    assert written == [2, 4, 5, 6, 7]
    assert not list(tmp_path.glob(".partial*"))


def test_blocks_of_another_file_are_not_kept(prepare, load, written):
    written.fault = Paused()
    with pytest.raises(Paused):
        prepare()
    assert load(prepare(TABLE.replace("\nC,1", "\nN,1"))).names[0] == "N"


@pytest.mark.parametrize("cores", [1, 2])
def test_a_decimal_comma_in_one_block_holds_for_later_ones(prepare, load, cores):
    table = "smiles;y\nC;1\nC;2\nC;0,5\nC;3\nC;1,234\nC;4\n"
    labels = load(prepare(table, cores)).graphs.columns["graph_labels"]
    assert labels[:, 0].tolist() == [1, 2, 0.5, 3, 1.234, 4]
    with pytest.raises(InputError, match=r"record 5: .*ambiguous"):
        load(prepare(table.replace("1,234", "1.234"), cores))


def test_a_worker_that_dies_is_an_error(prepare):
    parent = os.getpid()

    class Fatal(Process):
        def __call__(self, *arguments):
            if os.getpid() != parent:
                os.kill(os.getpid(), signal.SIGKILL)
            return super().__call__(*arguments)

    with pytest.raises(OSError, match="a worker process died"):
        prepare(cores=2, encoders=[Fatal()])
