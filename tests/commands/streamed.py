"""Makes a set of a hundred graphs too large to hold."""

LIMITS = {
    "pyhybrid.data.blocks.BLOCK_RECORDS": 16,
    "pyhybrid.data.dataset.HELD_BYTES": 0,
    "pyhybrid.data.dataset._PART_BYTES": 4000,
    "pyhybrid.data.dataset._LONGEST_GAP_BYTES": 1000,
    "pyhybrid.training.order.WINDOW_BYTES": 10_000,
    "pyhybrid.training.order._FEWEST_STEPS_PER_WINDOW": 3,
}


def shrink(monkeypatch):
    for name, value in LIMITS.items():
        monkeypatch.setattr(name, value)
