"""From a model's two matrices to a prediction per target."""

from torch import Tensor, nn

from pyhybrid.nn.profile import Profile


class Outputs(nn.Module):
    """Gives [rows], or [rows, columns] for a target with several. Logits become probabilities."""

    targets: list[tuple[str, bool, int, str]]

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self.targets = [(t.name, t.per_atom, t.width, t.link) for t in profile.targets]

    def forward(self, per_graph: Tensor, per_atom: Tensor) -> dict[str, Tensor]:
        predictions: dict[str, Tensor] = {}
        starts = [0, 0]
        for name, of_atoms, width, link in self.targets:
            values = (per_atom if of_atoms else per_graph).narrow(1, starts[int(of_atoms)], width)
            starts[int(of_atoms)] += width
            if link == "sigmoid":
                values = values.sigmoid()
            elif link == "softmax":
                values = values.softmax(1)
            predictions[name] = values.squeeze(1)
        return predictions
