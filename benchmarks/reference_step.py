"""A training step of the reference model, on one batch that is collated beforehand."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from benchmarks.reference_attention import ROUTES, uneven
from benchmarks.reference_model import ReferenceModel
from pyhybrid.data import Batch
from pyhybrid.nn import Model

RATE = 1e-4


def variants(ours: Model, batch: Batch) -> Iterator[tuple[str, str, str | None]]:
    """The name, the route of attention and the mode of `torch.compile` of each baseline."""
    routes = list(ROUTES) if ours.config.attention else ["padded products"]
    if ours.config.attention and uneven(batch["ptr"]):
        routes = ["SDPA per graph"]
    for route in routes:
        suffix = f", {route}" * ours.config.attention
        yield f"eager{suffix}", route, None
        # Compiling the loop over graphs bakes in each one's size, so it is only the last resort.
        if ("padded" in route or len(routes) == 1) and not ours.profile.differentiated:
            yield f"compiled{suffix}", route, "default"


def baseline_step(
    ours: Model, batch: Batch, route: str, compile_mode: str | None = None, device: str = "cpu"
) -> Callable[[], None]:
    """It checks that the reference agrees with `ours`, which is on the CPU with the batch."""
    model = ReferenceModel(ours, ROUTES[route])
    with torch.no_grad():
        expected = ours.eval()(batch)
    ours.train()
    collated, batch, (energies, forces) = tree_map_only(
        Tensor, lambda x: x.to(device), (model.collate(ours, batch), batch, expected)
    )
    model, labels, spread = model.to(device), batch["graph_labels"][:, 0], model.target.spread
    forward = torch.compile(model, dynamic=False, mode=compile_mode) if compile_mode else model
    optimiser = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    differences = model.eval()(collated) - energies[:, 0]
    assert differences.abs().max() < 1e-3 * spread, "the two models differ"
    model.train()
    if ours.profile.differentiated:
        theirs = model.energies_and_forces(collated, batch["positions"])[1]
        assert (forces - theirs).norm() < 1e-3 * theirs.norm(), "the two models' forces differ"

    def loss() -> Tensor:
        if not ours.profile.differentiated:
            return (forward(collated) - labels).abs().mean()
        energies, forces = model.energies_and_forces(collated, batch["positions"])
        return (energies - labels).abs().mean() + (forces - batch["atom_labels"]).abs().mean()

    def step() -> None:
        optimiser.zero_grad()
        (loss() / spread).backward(inputs=list(model.parameters()))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimiser.step()

    return step
