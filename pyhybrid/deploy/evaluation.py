"""All that a simulation asks about one structure or graph, without checks of the input."""

import dataclasses

import torch
from torch import Tensor, nn

from pyhybrid.nn import Model, Outputs
from pyhybrid.nn.committee import Committee
from pyhybrid.nn.derivatives import VOIGT
from pyhybrid.nn.inputs import set_edge_vectors
from pyhybrid.nn.profile import column_names

# Results beside the targets. The mark keeps them apart from the names of users' columns.
ATOM_ENERGIES, FORCES, VIRIAL = "@atom_energies", "@forces", "@virial"


class Evaluation(nn.Module):
    """Maps a batch of one graph to a committee's results by name.

    A model of forces or stress also takes `inverse_volume`, and `owned`, which is 0 for the atoms
    of another domain of a simulation or of padding. It adds the atoms' energies, and the forces and
    the virial (-dE/dε, ordered as the stress) of the owned energy, whichever it was trained on.
    """

    voigt: Tensor

    def __init__(self, committee: Committee) -> None:
        super().__init__()
        self.committee, profile = committee, committee.profile
        with_heads = dataclasses.replace(
            profile,
            graph_targets=[t for t in profile.graph_targets if not t.derivative_of],
            atom_targets=[t for t in profile.atom_targets if not t.derivative_of],
        )
        self.outputs = Outputs(with_heads)
        self.register_buffer("voigt", torch.tensor(VOIGT), persistent=False)

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        committee = self.committee
        if not committee.profile.differentiated:
            return committee(batch)
        return committee.combine([self._differentiate(model, batch) for model in committee.models])

    def _differentiate(self, model: Model, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        targets, energy = model.profile.targets, model.profile.energy
        assert energy is not None
        column = column_names([t for t in targets if t.readout == "sum"]).index(energy.name)
        batch = model.inputs(batch)
        with torch.enable_grad():
            set_edge_vectors(batch, vectors := batch["edge_vector"].requires_grad_())
            results = self.outputs(*model.heads(model.trunk(batch), batch))
            shares = batch["shares"].select(1, column)
            gradient = torch.autograd.grad(shares, vectors, batch["owned"])[0].double()
        results = {name: values.detach() for name, values in results.items()}
        energies = shares.detach() * batch["owned"]

        senders, receivers = batch["edge_index"].unsqueeze(2).expand(-1, -1, 3)
        forces = gradient.new_zeros(energies.size(0), 3).scatter_add_(0, receivers, gradient)
        forces.scatter_add_(0, senders, -gradient)
        products = gradient.T @ vectors.detach().double()
        virial = (products + products.T).view(1, 9).index_select(1, self.voigt) * -0.5

        results[energy.name] = energies.sum(0, keepdim=True)
        stress = -virial * batch["inverse_volume"][:1]
        results |= {t.name: forces if t.per_atom else stress for t in targets if t.derivative_of}
        return results | {ATOM_ENERGIES: energies, FORCES: forces, VIRIAL: virial}
