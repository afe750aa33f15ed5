"""A vector per graph: the mean over its atoms of the trunk's last channels."""

import torch
from torch import Tensor

from pyhybrid.data import Batch, Graphs
from pyhybrid.errors import InputError
from pyhybrid.nn import Model, Target
from pyhybrid.nn.committee import Committee
from pyhybrid.nn.heads import sum_per_graph

# Lets the writers of predictions treat it as one more target.
EMBEDDING = Target("embedding", "mean", references=[], spread=1.0, scale=1.0)


def embed(committee: Committee, graphs: Graphs) -> Tensor:
    """[graphs, members * hidden]"""
    if EMBEDDING.name in committee.names:
        raise InputError(f"the model has a target called {EMBEDDING.name}, so it can give none")
    models = committee.models
    with torch.inference_mode():
        rows = [torch.cat([_means(m, batch) for m in models], 1) for batch in graphs.batches()]
        return torch.cat([torch.zeros(0, len(models) * models[0].config.hidden), *rows])


def _means(model: Model, batch: Batch) -> Tensor:
    batch = model.inputs(batch)
    return sum_per_graph(model.trunk(batch), batch) / batch["ptr"].diff().unsqueeze(1)
