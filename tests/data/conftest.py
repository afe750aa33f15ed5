import pytest

from pyhybrid.config import InputConfig
from pyhybrid.data import cached_store, load_dataset, read_blocks


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "pyhybrid"


@pytest.fixture
def write(tmp_path):
    def write(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load():
    """From a file to a dataset, as training goes."""

    def load(source, *targets, encoders=(), seed=0, **settings):
        config = InputConfig(**settings)
        store = cached_store(source, config, lambda periodic: encoders, targets)
        return load_dataset(store, targets, lambda periodic: encoders, config, seed)

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("pyhybrid.data.blocks.BLOCK_RECORDS", 2)


@pytest.fixture
def read():
    """All of a small source, as one block."""

    def read(path, **settings):
        (block,) = read_blocks(path, InputConfig(**settings))
        return block

    return read
