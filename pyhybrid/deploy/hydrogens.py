"""Tells a structure whose hydrogens were left out from one that has none, such as CO2."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyhybrid.nn.geometry import edge_vectors

STRIPPED = "it seems to lack its hydrogens, and the model was trained with them"
LACKS_HYDROGENS = "@lacks_hydrogens"  # the result by which an export tells the C++ API

# By atomic number, the least sum of bond orders of an atom that lacks no hydrogen.
_LEAST_VALENCE = {6: 3.3, 7: 1.2, 8: 0.5}


class StrippedHydrogens(nn.Module):
    """For each graph, whether it has no hydrogen and a C, N or O with too few bonds.

    Bond orders follow from lengths, as exp((sum of covalent radii - length) / 0.37 Å).
    """

    radii: Tensor
    least_valence: Tensor

    def __init__(self, shortcut: bool = True) -> None:
        """The `shortcut` returns early if all graphs have hydrogen, which a trace cannot do."""
        from ase.data import covalent_radii

        super().__init__()
        self.shortcut = shortcut
        least_valence = torch.zeros(len(covalent_radii))
        least_valence[list(_LEAST_VALENCE)] = torch.tensor(list(_LEAST_VALENCE.values()))
        self.register_buffer("radii", torch.tensor(covalent_radii), persistent=False)
        self.register_buffer("least_valence", least_valence, persistent=False)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        numbers, ptr = batch["numbers"].long(), batch["ptr"]
        bare = ~_any_per_graph(numbers == 1, ptr)
        if self.shortcut and not bool(bare.any()):
            return bare
        senders, receivers = batch["edge_index"].unbind(0)
        lengths = torch.linalg.vector_norm(edge_vectors(batch).detach(), dim=1)
        radii = self.radii[numbers]
        orders = ((radii[senders] + radii[receivers] - lengths) / 0.37).exp()
        orders = orders * (orders > 0.3)
        # Carbon monoxide and cyanide end in a carbon that is complete with one short bond.
        partners = numbers[senders]
        orders = orders + 2 * ((lengths < 1.19) & (partners >= 7) & (partners <= 8))
        valences = torch.zeros_like(radii).index_add(0, receivers, orders)
        # In the presence of a metal, N and O may be ions.
        metallic = _any_per_graph(radii > 1.25, ptr)
        graphs = torch.repeat_interleave(ptr.diff(), output_size=numbers.size(0))
        short = (valences < self.least_valence[numbers]) & ((numbers == 6) | ~metallic[graphs])
        return bare & _any_per_graph(short, ptr)


def _any_per_graph(flags: Tensor, ptr: Tensor) -> Tensor:
    return F.pad(flags.cumsum(0), [1, 0]).index_select(0, ptr).diff() > 0
