"""Forces and stress, from one gradient: that of the energy with respect to the edge vectors."""

import torch
from torch import Tensor, nn

from pyhybrid.nn.profile import Profile, column_names

VOIGT = [0, 4, 8, 5, 2, 1]  # xx, yy, zz, yz, xz and xy in a flat 3 x 3 matrix


def leave_inference_mode() -> tuple[bool, bool]:
    """Turns gradients on. Returns the modes to restore: TorchScript has no such context manager."""
    recording = torch.is_grad_enabled()
    return recording, torch.ops.pyhybrid.set_inference_mode(False)


def restore_modes(recording: bool, inference: bool) -> None:
    torch.ops.pyhybrid.set_inference_mode(inference)
    torch.set_grad_enabled(recording)


def normal_copies(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Autograd cannot keep a tensor that was made in inference mode."""
    return {name: values.detach().clone() for name, values in batch.items()}


class Derivatives(nn.Module):
    """Appends the stress [G, 6] and the forces [N, 3] to the heads' outputs, as ASE defines them.

    With g = dE/dr for the edge r = position of the sender - position of the receiver + shift,
    the receiver feels g and the sender -g, and the stress is the sum of g r^T over the volume.
    """

    voigt: Tensor

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        energies = {t.readout: t.derivative_of for t in profile.targets if t.derivative_of}
        self.forces, self.stress = "forces" in energies, "stress" in energies
        self.energy_column = column_names(profile.graph_targets).index(energies.popitem()[1])
        self.register_buffer("voigt", torch.tensor(VOIGT), persistent=False)

    def forward(
        self, per_graph: Tensor, per_atom: Tensor, batch: dict[str, Tensor], keep_graph: bool
    ) -> tuple[Tensor, Tensor]:
        vectors = batch["edge_vector"]
        gradient = torch.autograd.grad(
            [per_graph[:, self.energy_column].sum()],
            [vectors],
            retain_graph=keep_graph,
            create_graph=keep_graph and self.training,
        )[0]
        assert gradient is not None
        gradient = gradient.double()
        senders, receivers = batch["edge_index"].unbind(0)
        if self.forces:
            forces = gradient.new_zeros(per_atom.size(0), 3).index_add(0, receivers, gradient)
            per_atom = torch.cat([per_atom, forces.index_add(0, senders, -gradient)], 1)
        if self.stress:
            stress = gradient.new_zeros(per_graph.size(0), 6)
            if "cell" in batch:
                products = gradient.unsqueeze(2) * vectors.detach().unsqueeze(1)
                sums = gradient.new_zeros(per_graph.size(0), 3, 3).index_add(
                    0, batch["graph_of_node"].index_select(0, receivers), products
                )
                a, b, c = batch["cell"].unbind(1)  # a GPU could not record `det`
                volumes = (torch.linalg.cross(a, b) * c).sum(1, keepdim=True).abs()
                # With no cell the volume is unbounded, and the stress zero.
                volumes = volumes.masked_fill(volumes == 0, float("inf"))
                stress = (sums + sums.mT).flatten(1).index_select(1, self.voigt) / (2 * volumes)
            per_graph = torch.cat([per_graph, stress], 1)
        return per_graph, per_atom
