import os

import pytest
import torch

# torch_geometric 2.8, the tests' reference, calls this on import, and torch 2.16 lacks it.
vars(torch.jit).setdefault("script", torch.jit._script.script)


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="for the operator and contract suites")


def pytest_configure(config):
    """Else every run in the tests would take a GPU that happens to be there."""
    if config.getoption("device") == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"


@pytest.fixture(scope="session")
def device(request):
    return torch.device(request.config.getoption("device"))


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
