"""With the same weights, a model equals the one built from torch_geometric and plain torch."""

import copy

import pytest
import torch
from specimens import SMILES, batch_of, crystals, molecules

from benchmarks.reference_model import ReferenceModel
from pyhybrid.nn.convs import CONVS


@pytest.mark.parametrize("conv", CONVS)
@pytest.mark.parametrize(
    ("kind", "scheme", "edge_embed_dim"),
    [("molecules", 4, 8), ("crystals", 1, 0), ("molecules", 2, 0), ("smiles", 3, 5)],
)
def test_values_and_input_gradients_match(build, conv, kind, scheme, edge_embed_dim):
    if kind == "smiles" and CONVS[conv].radial:
        kind = "molecules"
    model = build(kind, conv, scheme, ("total",), edge_embed_dim=edge_embed_dim)
    # Enough atoms for the routes that only large batches take.
    items = {"molecules": molecules() * 8, "crystals": crystals(), "smiles": SMILES}[kind]
    twin = copy.deepcopy(model).cpu()
    reference = ReferenceModel(twin).double()
    ours = model(batch_of(model, items))[0][:, 0].cpu()
    theirs = reference(reference.collate(twin, batch_of(twin, items)))
    torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-6)
    torch.testing.assert_close(
        torch.autograd.grad(ours.square().sum(), model.node_embedding.weight),
        torch.autograd.grad(theirs.square().sum(), reference.node_embedding.weight),
        rtol=1e-5,
        atol=1e-5,
        check_device=False,
    )
