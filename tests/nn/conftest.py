"""Untrained models of every convolution and scheme, with statistics from a few real graphs."""

import functools

import ase.io
import pytest
import torch
from specimens import SMILES, crystals, molecules

from pyhybrid.config import InputConfig, ModelConfig, TargetConfig
from pyhybrid.data import cached_store, load_dataset
from pyhybrid.nn import Model, graph_encoders, resolve_model
from pyhybrid.training.statistics import measure_profile


@pytest.fixture(autouse=True)
def exports_are_for_the_cpu(request, device):
    if "export" in request.node.name and device.type != "cpu":
        pytest.skip("exports run on the CPU")


@pytest.fixture(scope="session")
def build(tmp_path_factory, device):
    """build(kind, conv, scheme, targets) -> a float64 model; kind is a key of `files`."""
    folder = tmp_path_factory.mktemp("specimens")
    files = {name: folder / f"{name}.xyz" for name in ("molecules", "crystals")}
    ase.io.write(files["molecules"], molecules())
    ase.io.write(files["crystals"], crystals())
    files["smiles"] = folder / "smiles.csv"
    rows = [f"{smiles},{i},{i % 3 + 0.5},train" for i, smiles in enumerate(SMILES * 2)]
    files["smiles"].write_text("\n".join(["smiles,total,level,split", *rows, "C,0.5,0.5,val"]))

    @functools.cache
    def build(kind, conv, scheme, targets=("total", "level", "share"), **settings):
        config = ModelConfig(
            scheme, conv, layers=2, hidden=12, heads=2, additions=scheme % 2 == 0, **settings
        )
        names = [name for name in targets if kind != "smiles" or name != "share"]
        encoders = functools.partial(graph_encoders, config)
        inputs = InputConfig(cutoff=4.0)
        dataset = load_dataset(
            cached_store(files[kind], inputs, encoders), names, encoders, inputs, 0
        )
        graphs = dataset.graphs
        config = resolve_model(config, graphs.geometric, graphs.periodic, "forces" in names)
        readouts = {"total": "sum", "level": "mean"}
        wanted = [TargetConfig(name, readout=readouts.get(name, "auto")) for name in names]
        torch.manual_seed(0)
        model = Model(config, measure_profile(dataset, config, wanted)).double().eval()
        for parameter in model.parameters():  # so that nothing that starts near zero can hide
            parameter.data += 0.05 * torch.randn_like(parameter)
        return model.to(device)

    return build
