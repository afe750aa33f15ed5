"""The best models that the paper found, from its Tables 1 and 5 to 17."""

from typing import Any

from pyhybrid.errors import unknown_choice

# Eigenvectors; then for schemes 1 to 4: convolution, layers, hidden, edge embedding and heads.
_BEST = {
    "zinc": (5, "pna 6 32 0 0", "pna 4 46 4 0", "pna 2 32 9 4", "pna 3 48 10 8"),
    "qm9": (2, "painn 2 15 0 0", "painn 2 47 12 0", "dimenet 2 8 4 2", "painn 1 20 10 2"),
    "tmqm": (6, "pna 4 30 0 0", "painn 1 59 12 0", "painn 3 48 11 8", "painn 3 16 12 8"),
    "niaid": (6, "painn 6 32 0 0", "painn 4 63 8 0", "painn 3 48 5 4", "painn 3 64 12 4"),
    "pcqm4mv2": (4, "dimenet 5 38 0 0", "painn 2 45 9 0", "painn 3 32 13 2", "painn 3 40 10 8"),
    "ogbg-ppa": (5, "pna 5 30 0 0", "pna 5 56 19 0", "pna 2 32 15 2", "pna 3 64 22 2"),
    "ogbg-molpcba": (5, "gat 3 44 0 0", "pna 5 48 8 0", "pna 3 48 12 2", "pna 3 48 12 4"),
}


def best_model(dataset: str, scheme: int) -> dict[str, Any]:
    """Settings by dotted key."""
    if dataset not in _BEST:
        raise unknown_choice("dataset of the paper", dataset, _BEST)
    eigenvectors, *models = _BEST[dataset]
    conv, *sizes = models[scheme - 1].split()
    layers, hidden, edge_embed_dim, heads = map(int, sizes)
    return {
        "model.conv": conv,
        "model.layers": layers,
        "model.hidden": hidden,
        "model.edge_embed_dim": edge_embed_dim,
        "model.eigenvectors": eigenvectors,
        "model.radial_basis": 20,
        "model.bounded_vectors": False,
        **({"model.heads": heads} if heads else {}),
    }
