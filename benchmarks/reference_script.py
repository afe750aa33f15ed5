"""A user's script in plain PyG: `train TABLE TARGET EPOCHS MODEL` or `predict MODEL TABLE OUT`.

The network has the blocks of our default for molecules. It has no encodings, pooled readout,
checks, checkpoints or plots, and learns with AdamW.
"""

import multiprocessing
import os
import sys
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINEConv, global_add_pool

from benchmarks.offline_ogb import import_ogb

WIDTH, EDGE_WIDTH, LAYERS, CHUNK = 48, 16, 4, 256
smiles2graph = import_ogb("utils.mol").smiles2graph
encoders = import_ogb("graphproppred.mol_encoder")


def mlp(hidden: int, outputs: int = WIDTH) -> nn.Module:
    return nn.Sequential(nn.Linear(WIDTH, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.feed_forward = GINEConv(mlp(WIDTH), edge_dim=EDGE_WIDTH), mlp(2 * WIDTH)
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, edge_index: Tensor, edges: Tensor) -> Tensor:
        x = self.first_norm(x + self.conv(x, edge_index, edges))
        return self.second_norm(x + self.feed_forward(x))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.atoms, self.bonds = encoders.AtomEncoder(WIDTH), encoders.BondEncoder(EDGE_WIDTH)
        self.blocks, self.head = nn.ModuleList(Block() for _ in range(LAYERS)), mlp(WIDTH, 1)

    def forward(self, batch: Batch) -> Tensor:
        x, edges = self.atoms(batch.x), self.bonds(batch.edge_attr)
        for block in self.blocks:
            x = block(x, batch.edge_index, edges)
        return global_add_pool(self.head(x), batch.batch)[:, 0]


def as_data(graph: dict, **labels: float) -> Data:
    arrays = (graph[name] for name in ("node_feat", "edge_index", "edge_feat"))
    return Data(*map(torch.from_numpy, arrays), **labels)


def train(table: str, target: str, epochs: str, out: str) -> None:
    rows = pd.read_csv(table).sample(frac=1, random_state=0)
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        graphs = pool.map(smiles2graph, rows["smiles"], CHUNK)
    data = [as_data(graph, y=label) for graph, label in zip(graphs, rows[target], strict=True)]
    network, tenth = Network(), len(data) // 10
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    validation, test = (list(DataLoader(data[i : i + tenth], CHUNK)) for i in (0, tenth))

    @torch.inference_mode()
    def error(batches: list[Batch]) -> float:
        return float(torch.cat([network(batch) - batch.y for batch in batches]).abs().mean())

    for _ in range(int(epochs)):
        for batch in DataLoader(data[2 * tenth :], 64, shuffle=True):
            optimiser.zero_grad()
            (network(batch) - batch.y).abs().mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
        print(error(validation))
    print(error(test))
    torch.save(network.state_dict(), out)


@torch.inference_mode()
def predicted(rows: pd.DataFrame) -> pd.DataFrame:
    batch = Batch.from_data_list([as_data(smiles2graph(smiles)) for smiles in rows["smiles"]])
    return rows.assign(prediction=loaded(batch).numpy())


def predict(model: str, table: str, out: str) -> None:
    loaded.load_state_dict(torch.load(model))
    torch.set_num_threads(1)
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool, Path(out).open("w") as file:
        for number, rows in enumerate(pool.imap(predicted, pd.read_csv(table, chunksize=CHUNK))):
            rows.to_csv(file, header=not number, index=False)


if __name__ == "__main__":
    loaded = Network().eval()  # a global, which the forked workers inherit
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
