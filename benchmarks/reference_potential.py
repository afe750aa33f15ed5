"""The reference model as TorchScript that maps positions to an energy and forces."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.jit._freeze import freeze
from torch.jit._trace import trace

from benchmarks.reference_model import ReferenceModel
from pyhybrid.data import Batch
from pyhybrid.deploy.torchscript import script
from pyhybrid.nn import Model
from pyhybrid.nn.geometry import edge_vectors


class Energy(nn.Module):
    """For one structure, whose neighbour list and atom features are computed beforehand."""

    def __init__(self, ours: Model, batch: Batch) -> None:
        super().__init__()
        self.reference, self.batch = ReferenceModel(ours), batch
        self.collated = self.reference.collate(ours, batch)

    def forward(self, positions: Tensor) -> Tensor:
        vectors = edge_vectors(self.batch | {"positions": positions}).float()
        return self.reference.energies(self.collated, vectors)


class EnergyAndForces(nn.Module):
    def __init__(self, energy: nn.Module) -> None:
        super().__init__()
        self.energy = energy

    def forward(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        positions = positions.detach().requires_grad_()
        energy = self.energy(positions)
        gradient = torch.autograd.grad([energy.sum()], [positions])[0]
        assert gradient is not None
        return energy.detach(), -gradient


def save_reference(ours: Model, batch: Batch, path: Path) -> None:
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # that sizes are fixed, and TorchScript is deprecated
        energy = Energy(ours, batch).requires_grad_(False)
        traced = trace(energy, batch["positions"], check_trace=False)
        freeze(script(EnergyAndForces(traced)).eval()).save(path)
